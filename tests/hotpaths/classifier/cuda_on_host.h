// Enough of CUDA to run search.cu on the host. Each block is an operating-system thread with one CUDA thread.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#define __device__
#define __global__
#define __shared__
#define __launch_bounds__(threads)
#define __ffs __builtin_ffs
#define __ldcv(pointer) (*(pointer))
#define __syncthreads()
#define __threadfence_system() std::atomic_thread_fence(std::memory_order_seq_cst)

using std::min;
struct uint4 { unsigned x, y, z, w; };
struct Dimension { unsigned x; };
static thread_local Dimension blockIdx, gridDim;
static const Dimension threadIdx = {0}, blockDim = {1};

static unsigned long long nanoseconds() {
    std::this_thread::yield();
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

#include "search.cu"

extern "C" void run_grid(bool resident, unsigned blocks, const u64* a) {
    std::vector<std::thread> threads;
    for (unsigned block = 0; block < blocks; block++)
        threads.emplace_back([=] {
            blockIdx.x = block, gridDim.x = blocks;
            if (resident) serve((u32*)a[0], (u32*)a[1], (uint4*)a[2], (int*)a[3], a[4], a[5]);
            else classify((u32*)a[0], (uint4*)a[1], (int*)a[2], a[3]);
        });
    for (auto& thread : threads) thread.join();
}
