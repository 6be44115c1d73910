// Four warps each own a quarter of the totals, as fragments of 16 x 8. A thread owns rows g and
// g + 8 and columns 2q and 2q + 1 of each, as the tensor instruction lays them out.
@product_start
enum {
  HALF = $ROWS / 2, DOWN = HALF / 8, ACROSS = $COLUMNS / 16,
  A_EACH = $ROWS * $STEPS / $THREADS, B_EACH = $COLUMNS * $STEPS / $THREADS,
  A_SIZE = $STEPS * ($ROWS + 4), BOTH_SIZE = A_SIZE + $STEPS * ($COLUMNS + 4), PART_SIZE = HALF * ($COLUMNS + 1)
};
const int g = thread % 32 / 4, q = thread % 4;
const int warp_i = thread / 32 % 2 * HALF, warp_j = thread / 64 * $COLUMNS / 2;
// A tile that would pass an edge moves back instead. Without a test on each index, a thread's
// loads share one address computation, which is worth half as much speed again.
const long first_i = max(min(i0, m - $ROWS), 0L), first_j = max(min(j0, n - $COLUMNS), 0L);
local $REAL tiles[BOTH_SIZE > PART_SIZE ? BOTH_SIZE : PART_SIZE];
local $REAL *const a = tiles, *const b = tiles + A_SIZE;
// Neighbours in memory stay neighbours here, four at a time along k. The padding spreads the banks.
#define PLACE(along_k, length, x, k) (along_k ? (k) / 4 * (4 * length + 4) + (x) * 4 + (k) % 4 : (k) * (length + 4) + (x))
#define A_AT(i, k) PLACE($A_ALONG_K, $ROWS, i, k)
#define B_AT(j, k) PLACE($B_ALONG_K, $COLUMNS, j, k)
// Where this thread's elements of each operand start, and how far apart they are.
const int a_i = $A_ALONG_K ? thread / $STEPS : thread % $ROWS, a_k = $A_ALONG_K ? thread % $STEPS : thread / $ROWS;
const int b_j = $B_ALONG_K ? thread / $STEPS : thread % $COLUMNS, b_k = $B_ALONG_K ? thread % $STEPS : thread / $COLUMNS;
const int a_di = $A_ALONG_K ? $THREADS / $STEPS : 0, a_dk = $A_ALONG_K ? 0 : $THREADS / $ROWS;
const int b_dj = $B_ALONG_K ? $THREADS / $STEPS : 0, b_dk = $B_ALONG_K ? 0 : $THREADS / $COLUMNS;

$REAL sums[DOWN][2 * ACROSS];
$UNROLL for (int u = 0; u < DOWN; ++u) {
  $UNROLL for (int v = 0; v < 2 * ACROSS; ++v) sums[u][v] = 0;
}
// The tensor cores lag behind the reads of x and y, and so have work while the tiles are refilled.
$REAL x[DOWN] = {0}, y[ACROSS] = {0};
long first_k = max(min(k_begin, inner - $STEPS), 0L);
@product_fetch
$ROLLED for (long k0 = k_begin; k0 < k_end; k0 += $STEPS) {
  $REAL next_a[A_EACH], next_b[B_EACH];
  $UNROLL for (int e = 0; e < A_EACH; ++e) {
    const long i = first_i + a_i + e * a_di, k = first_k + a_k + e * a_dk;
    $REAL value;
    @a
    next_a[e] = value;
  }
  $UNROLL for (int e = 0; e < B_EACH; ++e) {
    const long j = first_j + b_j + e * b_dj, k = first_k + b_k + e * b_dk;
    $REAL value;
    @b
    next_b[e] = value;
  }
  if (k0 + $STEPS > k_end) {
    const int low = k0 - first_k, high = k_end - first_k;
    $UNROLL for (int e = 0; e < A_EACH; ++e) {
      if (a_k + e * a_dk < low || a_k + e * a_dk >= high) next_a[e] = 0;
    }
    $UNROLL for (int e = 0; e < B_EACH; ++e) {
      if (b_k + e * b_dk < low || b_k + e * b_dk >= high) next_b[e] = 0;
    }
  }
  $UNROLL for (int e = 0; e < A_EACH; ++e) a[A_AT(a_i, a_k) + A_AT(e * a_di, e * a_dk)] = next_a[e];
  $UNROLL for (int e = 0; e < B_EACH; ++e) b[B_AT(b_j, b_k) + B_AT(e * b_dj, e * b_dk)] = next_b[e];
  first_k = max(min(k0 + $STEPS, inner - $STEPS), 0L);
  @product_fetch
  barrier(CLK_LOCAL_MEM_FENCE);
#if $TENSOR
  $UNROLL for (int h = 0; h < $STEPS; h += 4) {
    @product_tensor
    $UNROLL for (int u = 0; u < DOWN; ++u) x[u] = a[A_AT(warp_i + g, q) + A_AT(8 * u, h)];
    $UNROLL for (int v = 0; v < ACROSS; ++v) y[v] = b[B_AT(warp_j + g, q) + B_AT(8 * v, h)];
  }
#else
  for (int h = 0; h < $STEPS; ++h) {
    $UNROLL for (int u = 0; u < DOWN; ++u) {
      $UNROLL for (int v = 0; v < 2 * ACROSS; ++v)
        sums[u][v] = fma(a[A_AT(warp_i + 8 * u + g, h)], b[B_AT(warp_j + v / 2 * 8 + 2 * q + v % 2, h)], sums[u][v]);
    }
  }
#endif
  barrier(CLK_LOCAL_MEM_FENCE);
}
#if $TENSOR
@product_tensor
#endif
#undef PLACE
#undef A_AT
#undef B_AT

// Totals leave through local memory, half of the rows at a time: the stores are then contiguous,
// and the elementwise end stands in the source only a few times.
const int row_step = $OUT_ALONG_J ? $THREADS / $COLUMNS : 0, column_step = $OUT_ALONG_J ? 0 : $THREADS / HALF;
const int first_column = j0 - first_j + ($OUT_ALONG_J ? thread % $COLUMNS : thread / HALF);
const int columns = min(n - first_j, (long)$COLUMNS);
$ROLLED for (int part = 0; part < $ROWS; part += HALF) {
  if (warp_i == part) {
    $UNROLL for (int u = 0; u < DOWN; ++u) {
      $UNROLL for (int v = 0; v < 2 * ACROSS; ++v) tiles[(8 * u + g) * ($COLUMNS + 1) + warp_j + v / 2 * 8 + 2 * q + v % 2] = sums[u][v];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const long top = first_i + part;
  const int first_row = max(i0 - top, 0L) + ($OUT_ALONG_J ? thread / $COLUMNS : thread % HALF);
  const int rows = min(m - top, (long)HALF);
#if $CAREFUL
  $ROLLED for (int row = first_row, column = first_column; row < rows && column < columns; row += row_step, column += column_step) {
    const long i = top + row, j = first_j + column;
    $REAL total = tiles[row * ($COLUMNS + 1) + column];
    @product_careful
    tiles[row * ($COLUMNS + 1) + column] = total;
  }
#endif
  $ROLLED for (int row = first_row, column = first_column; row < rows && column < columns; row += $TOGETHER * row_step, column += $TOGETHER * column_step) {
    // All are loaded before any is stored, which may be in place. One past an edge repeats the
    // first, since a branch would make each load wait for the one before.
    $UNROLL for (int storing = 0; storing < 2; ++storing) {
      $UNROLL for (int e = 0; e < $TOGETHER; ++e) {
        const bool inside = row + e * row_step < rows && column + e * column_step < columns;
        const int down = inside ? row + e * row_step : row, along = inside ? column + e * column_step : column;
        const long i = top + down, j = first_j + along;
        if (storing) {
          $REAL total = tiles[down * ($COLUMNS + 1) + along], value;
          @result
          @store
        } else {
          @result_loads
        }
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
