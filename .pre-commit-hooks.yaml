- id: oplint
  name: oplint
  description: Check that each changed TFLite or ONNX model will run on its targets.
  entry: oplint check
  language: python
  files: (?i)\.(tflite|onnx)$
  require_serial: true

- id: oplint-project
  name: oplint (project)
  description: Check every model named in oplint.toml when a model, the firmware or the settings change.
  entry: oplint check
  language: python
  files: (?i)\.(tflite|onnx|c|cc|cpp|cxx|h|hpp|inc|ino|toml|json)$|(^|/)(dependencies\.lock|sdkconfig[^/]*)$
  pass_filenames: false

- id: oplint-resolver
  name: oplint (resolver)
  description: Fail when a generated resolver no longer matches its models.
  entry: oplint resolver --check
  language: python
  always_run: true
  pass_filenames: false
