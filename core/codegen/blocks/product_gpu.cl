// Four warps each own 32 x 32 totals, as 2 x 4 fragments of 16 x 8. A thread owns rows g and g + 8
// and columns 2q and 2q + 1 of each, as the tensor instruction lays them out.
@product_start
const int g = thread % 32 / 4, q = thread % 4, warp_i = thread / 32 % 2 * 32, warp_j = thread / 64 * 32;
// A tile that would pass an edge moves back instead. Without a test on each index, a thread's
// loads share one address computation, which is worth half as much speed again.
const long first_i = max(min(i0, m - 64), 0L), first_j = max(min(j0, n - 64), 0L);
// Each operand lies here as it does in memory, for 16 steps of k. The padding spreads the banks.
local $REAL tiles[2 * 64 * 20];
local $REAL *const a = tiles, *const b = tiles + 64 * 20;
const int a_by_i = $A_ALONG_K ? 20 : 1, a_by_k = $A_ALONG_K ? 1 : 68;
const int b_by_j = $B_ALONG_K ? 20 : 1, b_by_k = $B_ALONG_K ? 1 : 68;
// Where this thread's eight elements of each start, and how far apart they are.
const int a_i = $A_ALONG_K ? thread / 16 : thread % 64, a_k = $A_ALONG_K ? thread % 16 : thread / 64;
const int b_j = $B_ALONG_K ? thread / 16 : thread % 64, b_k = $B_ALONG_K ? thread % 16 : thread / 64;
const int a_di = $A_ALONG_K ? 8 : 0, a_dk = $A_ALONG_K ? 0 : 2, b_dj = $B_ALONG_K ? 8 : 0, b_dk = $B_ALONG_K ? 0 : 2;

$REAL sums[32], next_a[8], next_b[8];
$UNROLL for (int f = 0; f < 32; ++f) sums[f] = 0;
long first_k = max(min(k_begin, inner - 16), 0L);
@product_fetch
$ROLLED for (long k0 = k_begin; k0 < k_end; k0 += 16) {
  if (k0 + 16 > k_end) {
    const int low = k0 - first_k, high = k_end - first_k;
    $UNROLL for (int e = 0; e < 8; ++e) {
      if (a_k + e * a_dk < low || a_k + e * a_dk >= high) next_a[e] = 0;
      if (b_k + e * b_dk < low || b_k + e * b_dk >= high) next_b[e] = 0;
    }
  }
  $UNROLL for (int e = 0; e < 8; ++e) {
    a[(a_i + e * a_di) * a_by_i + (a_k + e * a_dk) * a_by_k] = next_a[e];
    b[(b_j + e * b_dj) * b_by_j + (b_k + e * b_dk) * b_by_k] = next_b[e];
  }
  first_k = max(min(k0 + 16, inner - 16), 0L);
  @product_fetch
  barrier(CLK_LOCAL_MEM_FENCE);
#if $TENSOR
  $UNROLL for (int h = 0; h < 16; h += 4) {
    double x[4], y[4];
    $UNROLL for (int f = 0; f < 4; ++f) {
      x[f] = a[(warp_i + 8 * f + g) * a_by_i + (h + q) * a_by_k];
      y[f] = b[(warp_j + 8 * f + g) * b_by_j + (h + q) * b_by_k];
    }
    $UNROLL for (int f = 0; f < 32; f += 4) {
#if $TENSOR >= 90
      asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3},{%4,%5},{%6},{%0,%1,%2,%3};"
          : "+d"(sums[f]), "+d"(sums[f + 1]), "+d"(sums[f + 2]), "+d"(sums[f + 3])
          : "d"(x[f / 16 * 2]), "d"(x[f / 16 * 2 + 1]), "d"(y[f / 4 % 4]));
#else
      $UNROLL for (int w = 0; w < 2; ++w) {
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1},{%2},{%3},{%0,%1};"
            : "+d"(sums[f + 2 * w]), "+d"(sums[f + 2 * w + 1]) : "d"(x[f / 16 * 2 + w]), "d"(y[f / 4 % 4]));
      }
#endif
    }
  }
#else
  for (int h = 0; h < 16; ++h) {
    $UNROLL for (int f = 0; f < 32; ++f) {
      sums[f] = fma(a[(warp_i + f / 16 * 16 + f / 2 % 2 * 8 + g) * a_by_i + h * a_by_k],
                    b[(warp_j + f / 4 % 4 * 8 + 2 * q + f % 2) * b_by_j + h * b_by_k], sums[f]);
    }
  }
#endif
  barrier(CLK_LOCAL_MEM_FENCE);
}

// Totals leave through local memory, 32 rows at a time: the stores are then contiguous, and the
// elementwise end stands in the source once.
$ROLLED for (int part = 0; part < 64; part += 32) {
  if (warp_i == part) {
    $UNROLL for (int f = 0; f < 32; ++f) tiles[(f / 16 * 16 + f / 2 % 2 * 8 + g) * 65 + warp_j + f / 4 % 4 * 8 + 2 * q + f % 2] = sums[f];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  $ROLLED for (int first = thread; first < 32 * 64; first += 4 * 128) {
    // All four are loaded before any is stored, which may be in place.
    $REAL values[4];
    $UNROLL for (int storing = 0; storing < 2; ++storing) {
      $UNROLL for (int e = 0; e < 4; ++e) {
        const int row = $OUT_ALONG_J ? first / 64 + 2 * e : first % 32, column = $OUT_ALONG_J ? first % 64 : first / 32 + 4 * e;
        const long i = first_i + part + row, j = first_j + column;
        if (i < i0 || i >= m || j < j0 || j >= n) continue;
        if (storing) {
          const $REAL value = values[e];
          @store
        } else {
          $REAL total = tiles[row * 65 + column];
          @product_finish
          values[e] = value;
        }
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
