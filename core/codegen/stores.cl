
// Stores the first `count` lanes. A branch written out at each store slows the compiler greatly.
#define DEFINE_STORE(T)                                                              \
  __attribute__((noinline)) void store_##T(T##8 value, long count, global T* to) {   \
    if (count == 8) {                                                                \
      vstore8(value, 0, to);                                                         \
    } else {                                                                         \
      T lanes[8];                                                                    \
      vstore8(value, 0, lanes);                                                      \
      for (int lane = 0; lane < count; ++lane) to[lane] = lanes[lane];               \
    }                                                                                \
  }
DEFINE_STORE(uchar)
DEFINE_STORE(int)
DEFINE_STORE(long)
DEFINE_STORE(float)
DEFINE_STORE(double)
