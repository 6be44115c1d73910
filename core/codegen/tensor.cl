
// One step of a warp's product; see core/schedule/tensor_product.h. All of a work-group's threads
// reach it together. `shared` has room for two numbers of each.
double2 step_in_memory(local double* shared, int chain, double a, double b, double2 totals) {
  const int thread = get_local_id(0), row = thread & ~3, column = (thread & ~31) + thread % 4 * 8;
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[2 * thread] = a;
  shared[2 * thread + 1] = b;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = 0; k < 4; ++k) {
    const double2 x = shared[2 * (row + k)];
    const double2 y = (double2)(shared[2 * (column + k) + 1], shared[2 * (column + 4 + k) + 1]);
    totals = chain ? CHAIN_ADD(x, y, totals) : fma(x, y, totals);
  }
  return totals;
}

// Tensor cores cannot test for zeros, so a guarded step is done again, and kept where theirs is NaN.
#if defined(GUARDED) && NVIDIA_CAPABILITY
__attribute__((noinline))
double2 mended(local double* shared, double a, double b, double2 before, double2 after) {
  const double2 careful = step_in_memory(shared, 1, a, b, before);
  return after == after ? after : careful;
}
#define MENDED(chain, shared, a, b, before, after) (chain ? mended(shared, a, b, before, after) : after)
#else
#define MENDED(chain, shared, a, b, before, after) after
#endif

double2 tensor_step_8(local double* shared, int chain, double a, double b, double c0, double c1) {
  const double2 before = (double2)(c0, c1);
#if NVIDIA_CAPABILITY >= 80
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1},{%2},{%3},{%0,%1};"
      : "+d"(c0), "+d"(c1) : "d"(a), "d"(b));
  return MENDED(chain, shared, a, b, before, (double2)(c0, c1));
#else
  return step_in_memory(shared, chain, a, b, before);
#endif
}

// Two steps with one b, which newer cards do as fast as one.
double4 tensor_step_16(local double* shared, int chain, double a0, double a1, double b, double c0,
                       double c1, double c2, double c3) {
#if NVIDIA_CAPABILITY >= 90
  const double4 before = (double4)(c0, c1, c2, c3);
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3},{%4,%5},{%6},{%0,%1,%2,%3};"
      : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3) : "d"(a0), "d"(a1), "d"(b));
  const double2 low = MENDED(chain, shared, a0, b, before.lo, (double2)(c0, c1));
  return (double4)(low, MENDED(chain, shared, a1, b, before.hi, (double2)(c2, c3)));
#else
  const double2 low = tensor_step_8(shared, chain, a0, b, c0, c1);
  return (double4)(low, tensor_step_8(shared, chain, a1, b, c2, c3));
#endif
}
