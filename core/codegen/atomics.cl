#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

#define ADD_long(space, address, value) atom_add(address, value)

#ifdef NATIVE_ATOMICS
#define ADD_double(space, address, value) ADD_##space(address, value)
#define ADD_global(address, value) \
  asm volatile("red.global.add.f64 [%0], %1;" ::"l"(address), "d"(value) : "memory")
#define ADD_local(address, value) SWAP_IN_SUM(local, address, value)
#else
#define ADD_double(space, address, value) SWAP_IN_SUM(space, address, value)
#endif

// Starts from a guess, because a plain read would race with the other additions.
#define SWAP_IN_SUM(space, address, value)                                                        \
  for (long seen = 0, guess = 1; seen != guess;) {                                                \
    guess = seen;                                                                                 \
    seen = atom_cmpxchg((volatile space long*)(address), guess, as_long(as_double(guess) + value)); \
  }
