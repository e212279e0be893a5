"""What only TFLite Micro needs: diagnosis, resolver code, firmware, arena sizes and device logs."""
