#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

// Products of the chain rule. A run that gives NaN is repeated with GUARDED, where zero times
// anything is zero. Wherever the plain form is not NaN, the two give the same bits.
#ifdef GUARDED
#define CHAIN(a, b, zero) ((a) * (b) != (a) * (b) && ((a) == 0 || (b) == 0) ? (zero) : (a) * (b))
#define CHAIN_ADD(a, b, sum) ((a) == 0 || (b) == 0 ? (sum) : fma(a, b, sum))
#else
#define CHAIN(a, b, zero) ((a) * (b))
#define CHAIN_ADD(a, b, sum) fma(a, b, sum)
#endif
#define PLAIN(a, b, zero) ((a) * (b))
