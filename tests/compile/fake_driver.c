// A libcuda that runs nothing, and tells Python of each launch. It is compiled against NVIDIA's own
// header, so it reads the structures that it gets as the real driver does.
#include <cuda.h>
#include <stdlib.h>
#include <string.h>

void *(*on_load)(const void *image);
// Returns a number for the launch, which a node of a graph keeps.
long (*on_launch)(void *function, const unsigned *grid_block_shared, void *stream, int starts_early,
                  void **parameters);
int driver_version;
static __thread int has_context;

#define OK return CUDA_SUCCESS
#define NEEDS_CONTEXT if (!has_context) return CUDA_ERROR_INVALID_CONTEXT

CUresult cuCtxGetCurrent(CUcontext *context) { *context = (CUcontext)(long)has_context; OK; }
CUresult cuCtxSetCurrent(CUcontext context) { has_context = context != NULL; OK; }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice d) { *context = (CUcontext)1; OK; }
CUresult cuDeviceGet(CUdevice *device, int index) { *device = index; OK; }
CUresult cuDriverGetVersion(int *version) { *version = driver_version; OK; }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute a, CUdevice d) { *value = 232448; OK; }
CUresult cuGetErrorString(CUresult error, const char **text) { *text = "fake"; OK; }

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute a, CUdeviceptr address) {
  *(CUdeviceptr *)data = address;
  OK;
}

struct CUfunc_st { void *kernel; int most_shared_bytes; };

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  NEEDS_CONTEXT;
  *module = on_load(image);
  return *module ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleUnload(CUmodule module) { OK; }

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  *function = malloc(sizeof **function);
  **function = (struct CUfunc_st){module, 48 * 1024};
  OK;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction f) {
  *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
  OK;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return CUDA_ERROR_INVALID_VALUE;
  function->most_shared_bytes = value;
  OK;
}

CUresult cuFuncSetCacheConfig(CUfunction f, CUfunc_cache config) { OK; }

CUresult cuLaunchKernelEx(const CUlaunchConfig *c, CUfunction function, void **parameters,
                          void **extra) {
  NEEDS_CONTEXT;
  if (c->sharedMemBytes > function->most_shared_bytes || extra) return CUDA_ERROR_INVALID_VALUE;
  int starts_early = 0;
  for (unsigned i = 0; i < c->numAttrs; i++) {
    if (c->attrs[i].id != CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
      return CUDA_ERROR_INVALID_VALUE;
    starts_early = c->attrs[i].value.programmaticStreamSerializationAllowed;
  }
  unsigned numbers[] = {c->gridDimX,  c->gridDimY,  c->gridDimZ,      c->blockDimX,
                        c->blockDimY, c->blockDimZ, c->sharedMemBytes};
  on_launch(function->kernel, numbers, c->hStream, starts_early, parameters);
  OK;
}

// The map is a hash of the arguments. Its second word has every bit set, to show which are cleared,
// unless the tensor is so large that Triton's own count of its bytes overflows.
CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                void *address, const cuuint64_t *dims, const cuuint64_t *strides,
                                const cuuint32_t *box, const cuuint32_t *steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  NEEDS_CONTEXT;
  if ((long)map % 64) return CUDA_ERROR_INVALID_VALUE;
  cuuint64_t words[16] = {(long)address, -1, type, rank, interleave, swizzle, promotion, fill};
  for (unsigned i = 0; i < rank; i++) {
    cuuint64_t stride = i ? strides[i - 1] : 0;
    words[8 + i] = ((dims[i] * 1000003 + stride) * 1009 + box[i]) * 11 + steps[i];
    if ((dims[i] - 1.0) * stride >= 1 << 30) words[1] = 0;
  }
  memcpy(map, words, sizeof words);
  OK;
}

// A graph is its first node, and a node has at most one after it.
struct CUgraphNode_st { CUgraphNode next; CUfunction function; long launch; };
struct CUgraph_st { CUgraphNode first; };

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *p) {
  if (p->extra || p->kern || p->ctx) return CUDA_ERROR_INVALID_VALUE;
  unsigned numbers[] = {p->gridDimX,  p->gridDimY,  p->gridDimZ,      p->blockDimX,
                        p->blockDimY, p->blockDimZ, p->sharedMemBytes};
  node->function = p->func;
  node->launch = on_launch(p->func->kernel, numbers, NULL, 0, p->kernelParams);
  OK;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *p) {
  *p = (CUDA_KERNEL_NODE_PARAMS){.func = node->function};
  OK;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *p) {
  CUgraphNode *place = count ? &after[0]->next : &graph->first;
  if (count > 1 || *place) return CUDA_ERROR_NOT_SUPPORTED;
  *node = *place = calloc(1, sizeof **node);
  return cuGraphKernelNodeSetParams(*node, p);
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
  *count = (nodes[0] = graph->first) != NULL;
  OK;
}

#undef cuGraphNodeGetDependentNodes  // The header gives this name to a later form.
CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *nodes, size_t *count) {
  *count = (nodes[0] = node->next) != NULL;
  OK;
}

long launch_of_node(CUgraph graph, int position) {
  CUgraphNode node = graph->first;
  for (; node && position; position--) node = node->next;
  return node ? node->launch : -1;
}
