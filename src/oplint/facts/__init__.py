"""Named facts about a node, which a table's limits compare with what the target allows."""
