/* A stack of square float32 products by libxsmm's kernel for their side, on one thread. */
#include <libxsmm.h>

const char *instruction_set(void) {
    libxsmm_init();
    return libxsmm_get_target_arch();
}

/* out = a @ b in C order, which in libxsmm's column-major order is b times a. Returns 0 without a kernel. */
int multiply(const float *a, const float *b, float *out, long count, int side, int prefetches) {
    const float alpha = 1, beta = 0;
    const int flags = LIBXSMM_GEMM_FLAG_NONE;
    const int prefetch = prefetches ? LIBXSMM_GEMM_PREFETCH_AL2BL2_VIA_C : LIBXSMM_GEMM_PREFETCH_NONE;
    const long size = (long)side * side;
    const libxsmm_smmfunction kernel =
        libxsmm_smmdispatch(side, side, side, NULL, NULL, NULL, &alpha, &beta, &flags, &prefetch);
    if (!kernel) return 0;
    for (long i = 0; i < count * size; i += size)
        kernel(b + i, a + i, out + i, b + i + size, a + i + size, out + i + size);
    return 1;
}
