// Runs an LSTM over a window of sensor readings. It has the faults of espressif/esp-tflite-micro#88 on purpose:
// the resolver and the arena were sized for a one-layer model, and the export holds Flex ops.

#include <cstdint>
#include <cstring>

#include "model.h"
#include "tensorflow/lite/micro/micro_interpreter.h"
#include "tensorflow/lite/micro/micro_log.h"
#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"

namespace {
constexpr int kTensorArenaSize = 2 * 1024;
alignas(16) uint8_t tensor_arena[kTensorArenaSize];
}  // namespace

extern "C" void app_main() {
  const tflite::Model* model = tflite::GetModel(g_model);

  static tflite::MicroMutableOpResolver<1> resolver;
  resolver.AddFullyConnected();

  static tflite::MicroInterpreter interpreter(model, resolver, tensor_arena, kTensorArenaSize);
  if (interpreter.AllocateTensors() != kTfLiteOk) {
    MicroPrintf("AllocateTensors() failed");
    return;
  }

  TfLiteTensor* window = interpreter.input(0);
  std::memset(window->data.raw, 0, window->bytes);  // a real application copies its readings here
  if (interpreter.Invoke() == kTfLiteOk) {
    MicroPrintf("Inference gave %d bytes", static_cast<int>(interpreter.output(0)->bytes));
  }
}
