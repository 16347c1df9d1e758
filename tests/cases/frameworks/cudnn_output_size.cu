// expect: kind=out-of-bounds space=global access=write
// The output of a padded convolution is allocated as if there were no padding.
// flags: -lcudnn
// needs: gpu
#include <cudnn.h>
#include <vector>
#include "case.h"

#define DNN(call) EXPECT((call) == CUDNN_STATUS_SUCCESS)

struct Descriptor {
  cudnnBackendDescriptor_t it;
  explicit Descriptor(cudnnBackendDescriptorType_t type) { DNN(cudnnBackendCreateDescriptor(type, &it)); }
  template <class T>
  Descriptor &set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, std::vector<T> values) {
    DNN(cudnnBackendSetAttribute(it, name, type, values.size(), values.data()));
    return *this;
  }
  Descriptor &numbers(cudnnBackendAttributeName_t name, std::vector<int64_t> values) {
    return set(name, CUDNN_TYPE_INT64, values);
  }
  Descriptor &child(cudnnBackendAttributeName_t name, void *descriptor) {
    return set<void *>(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, {descriptor});
  }
  void *finish() {
    DNN(cudnnBackendFinalize(it));
    return it;
  }
};

static void *tensor(int64_t uid, int64_t n, int64_t c, int64_t side) {
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set<int>(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, {CUDNN_DATA_FLOAT})
      .numbers(CUDNN_ATTR_TENSOR_DIMENSIONS, {n, c, side, side})
      .numbers(CUDNN_ATTR_TENSOR_STRIDES, {c * side * side, side * side, side, 1})
      .numbers(CUDNN_ATTR_TENSOR_UNIQUE_ID, {uid})
      .numbers(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {16})
      .finish();
}

int main(int argc, char **argv) {
  start(argc, argv);
  const int channels = 4, side = 10, out_side = bug ? side - 2 : side;
  cudnnHandle_t h;
  DNN(cudnnCreate(&h));
  void *how = Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
                  .set<int>(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, {CUDNN_DATA_FLOAT})
                  .set<int>(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, {CUDNN_CROSS_CORRELATION})
                  .numbers(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
                  .numbers(CUDNN_ATTR_CONVOLUTION_DILATIONS, {1, 1})
                  .numbers(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {1, 1})
                  .numbers(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {1, 1})
                  .numbers(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {1, 1})
                  .finish();
  void *convolution = Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
                          .child(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, tensor(1, 1, channels, side))
                          .child(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, tensor(2, channels, channels, 3))
                          .child(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, tensor(3, 1, channels, side))
                          .child(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, how)
                          .set<float>(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, {1})
                          .set<float>(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, {0})
                          .finish();
  void *graph = Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
                    .child(CUDNN_ATTR_OPERATIONGRAPH_OPS, convolution)
                    .set<void *>(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, {h})
                    .finish();
  void *engine = Descriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR)
                     .child(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph)
                     .numbers(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, {0})
                     .finish();
  void *choice = Descriptor(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).child(CUDNN_ATTR_ENGINECFG_ENGINE, engine).finish();
  void *plan = Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
                   .set<void *>(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, {h})
                   .child(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, choice)
                   .finish();

  std::vector<float> ones(channels * side * side, 1);
  float *x = dev_copy(ones.data(), ones.size()), *w = dev_copy(ones.data(), channels * channels * 9);
  float *y = dev_zeros<float>(channels * out_side * out_side);
  char *work = dev_zeros<char>(1 << 20);
  void *pack = Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                   .numbers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {1, 2, 3})
                   .set<void *>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, {x, w, y})
                   .set<void *>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, {work})
                   .finish();
  DNN(cudnnBackendExecute(h, plan, pack));  // BUG
  SYNC();
  EXPECT(peek(y) == 4 * channels);
  DNN(cudnnDestroy(h));
  release(x, w, y, work);
}
