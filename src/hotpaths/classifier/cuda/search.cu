// The classifier's kernels. `kernel_source` in device.py defines the constants in capitals.
// An index is described in index/layout.py; here its arrays follow one another in one buffer.

typedef unsigned int u32;
typedef unsigned long long u64;

// The buffer starts with these: two counts, and each array's offset in words, a multiple of 8.
enum { TABLE_COUNT, BLOCK_COUNT, TABLES, SLOTS, ENTRIES, BLOCKS, VIEWS, ROWS };

__device__ inline bool within(u32 x, u32 low, u32 high) { return low <= x && x <= high; }

// The entry's tag if the header matches it, else NO_MATCH. Its high bounds start in the middle of a word.
__device__ inline u32 check(uint4 h, uint4 a, uint4 b) {
    bool inside = within(h.x, a.x, a.w >> 16 | b.x << 16) && within(h.y, a.y, b.x >> 16 | b.y << 16) &&
                  within(h.z & 0xffff, a.z & 0xffff, b.y >> 16) && within(h.z >> 16, a.z >> 16, b.z & 0xffff) &&
                  within(h.w, a.w & 0xffff, b.z >> 16);
    return inside ? b.w : NO_MATCH;
}

__device__ inline u32 search_table(const u32* index, u32 t, uint4 h) {
    const u64* table = (const u64*)(index + index[TABLES]) + 4 * t;
    const uint4* entries = (const uint4*)(index + index[ENTRIES]);
    u64 hash = (((u64)h.y << 32 | h.x) & table[0]) * HASH_0 + (((u64)h.w << 32 | h.z) & table[1]) * HASH_1;
    for (u32 e = index[index[SLOTS] + table[3] + (hash >> table[2])]; e; e++) {
        uint4 second = entries[2 * e + 1];
        u32 tag = check(h, entries[2 * e], second);
        if (tag != NO_MATCH || second.w & LAST) return tag;
    }
    return NO_MATCH;
}

__device__ inline u32 search_block(const u32* index, const u32* block, uint4 h) {
    const uint4* entries = (const uint4*)(index + index[ENTRIES]) + 2 * block[0];
    const uint4* rows = (const uint4*)(index + index[ROWS]);
    u32 bits[8] = {~0u, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u};
    for (u32 view = block[1]; view < block[2]; view++) {
        u32 byte = index[index[VIEWS] + view];
        u32 word = byte < 4 ? h.x : byte < 8 ? h.y : byte < 12 ? h.z : h.w;
        const uint4* row = rows + 2 * (256 * view + (word >> 8 * (byte % 4) & 255));
        uint4 a = row[0], b = row[1];
        bits[0] &= a.x, bits[1] &= a.y, bits[2] &= a.z, bits[3] &= a.w;
        bits[4] &= b.x, bits[5] &= b.y, bits[6] &= b.z, bits[7] &= b.w;
    }
#pragma unroll
    for (u32 w = 0; w < 8; w++)
        for (u32 left = bits[w]; left; left &= left - 1) {
            u32 e = 32 * w + __ffs(left) - 1;
            u32 tag = check(h, entries[2 * e], entries[2 * e + 1]);
            if (tag != NO_MATCH) return tag;
        }
    return NO_MATCH;
}

// The one search routine that every launch technique calls.
__device__ inline int search(const u32* index, uint4 h) {
    u32 best = NO_MATCH;
    for (u32 t = 0; t < index[TABLE_COUNT]; t++)
        if (best & 2u << t) best = min(best, search_table(index, t, h));
    for (u32 b = 0; b < index[BLOCK_COUNT] && best & BLOCKS_BIT; b++) {
        const u32* block = index + index[BLOCKS] + 4 * b;
        if (best < index[index[ENTRIES] + 8 * block[0] + 7]) break;
        best = min(best, search_block(index, block, h));
    }
    return best == NO_MATCH ? -1 : (int)(best >> RULE_SHIFT);
}

extern "C" __global__ void classify(const u32* index, const uint4* headers, int* out, u64 count) {
    u64 stride = (u64)gridDim.x * blockDim.x;
    for (u64 i = (u64)blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride)
        out[i] = search(index, headers[i]);
}

#ifdef __CUDA_ARCH__
__device__ inline u64 nanoseconds() {
    u64 now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}
#endif

// Waits until the host posts a batch to `slot`, and returns its size. Returns 0 when the kernel should end:
// the host has asked, or its heartbeat has stood still for `patience` nanoseconds.
__device__ inline u32 await_batch(volatile u32* control, volatile u32* slot, u64 patience) {
    u32 heartbeat = control[HEARTBEAT];
    u64 since = nanoseconds();
    while (!control[STOP]) {
        if (u32 count = slot[0]) return count;
        u32 beat = control[HEARTBEAT];
        if (beat != heartbeat) heartbeat = beat, since = nanoseconds();
        if (nanoseconds() - since > patience) break;
    }
    return 0;
}

// Each block serves one slot of the ring, so no block ever waits for another. The host writes a batch's size
// to the slot's control word once its headers are there, and the block writes 0 once its answers are.
extern "C" __global__ void __launch_bounds__(RESIDENT_THREADS)
    serve(const u32* index, volatile u32* control, const uint4* headers, int* out, u64 batch, u64 patience) {
    __shared__ u32 count;
    volatile u32* slot = control + CONTROL_STRIDE * (blockIdx.x + 1);
    headers += batch * blockIdx.x, out += batch * blockIdx.x;
    for (;;) {
        if (threadIdx.x == 0) {
            count = await_batch(control, slot, patience);
            __threadfence_system();
        }
        __syncthreads();
        if (!count) return;
        // __ldcv fetches again from host memory, where a plain load could return the previous batch.
        for (u32 i = threadIdx.x; i < count; i += blockDim.x) out[i] = search(index, __ldcv(headers + i));
        __threadfence_system();
        __syncthreads();
        if (threadIdx.x == 0) slot[0] = 0;
    }
}
