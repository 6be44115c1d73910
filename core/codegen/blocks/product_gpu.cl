// Eight warps, two down and four across, each own $FM x $FN fragments of 16 x 8. A thread owns rows
// g and g + 8 and columns 2q and 2q + 1 of each, as the tensor instruction lays them out.
@product_start
// Two steps of k, so that one is filled while the other is read. The padding spreads the banks.
local $REAL tiles[2][2][$STEP][$TILE + 4];
const int g = thread % 32 / 4, q = thread % 4;
const int warp_i = thread / 32 % 2 * 16 * $FM, warp_j = thread / 64 * 8 * $FN;
// Neighbouring threads fetch neighbouring elements, whichever way an operand lies in memory.
const int along_k = q + thread / 16 % ($STEP / 4) * 4, across_k = g % 4 + thread / (4 * $STEP) * 4;
const int a_k = $A_ALONG_K ? along_k : thread / $TILE, a_i = $A_ALONG_K ? across_k : thread % $TILE;
const int b_k = $B_ALONG_K ? along_k : thread / $TILE, b_j = $B_ALONG_K ? across_k : thread % $TILE;
const int a_dk = $A_ALONG_K ? 0 : 256 / $TILE, a_di = $A_ALONG_K ? 256 / $STEP : 0;
const int b_dk = $B_ALONG_K ? 0 : 256 / $TILE, b_dj = $B_ALONG_K ? 256 / $STEP : 0;

$REAL sums[$FM][$FN][4] = {0};
int side = 0;
for (long k0 = k_begin; k0 < k_end + $STEP; k0 += $STEP, side ^= 1) {
  $REAL next_a[4], next_b[4];
  $UNROLL for (int e = 0; e < 4; ++e) {
    const long i = min(i0 + a_i + e * a_di, m - 1), k = min(k0 + a_k + e * a_dk, inner - 1);
    $REAL value;
    @a
    next_a[e] = value;
  }
  $UNROLL for (int e = 0; e < 4; ++e) {
    const long j = min(j0 + b_j + e * b_dj, n - 1), k = min(k0 + b_k + e * b_dk, inner - 1);
    $REAL value;
    @b
    next_b[e] = value;
  }
  if (k0 > k_begin) {
#if $TENSOR
    $UNROLL for (int h = 0; h < $STEP; h += 4) {
      double a[$FM][2], b[$FN];
      $UNROLL for (int f = 0; f < 2 * $FM; ++f) a[f / 2][f % 2] = tiles[side ^ 1][0][h + q][warp_i + 8 * f + g];
      $UNROLL for (int f = 0; f < $FN; ++f) b[f] = tiles[side ^ 1][1][h + q][warp_j + 8 * f + g];
      $UNROLL for (int u = 0; u < $FM; ++u) {
        $UNROLL for (int v = 0; v < $FN; ++v) {
#if $TENSOR >= 90
          asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3},{%4,%5},{%6},{%0,%1,%2,%3};"
              : "+d"(sums[u][v][0]), "+d"(sums[u][v][1]), "+d"(sums[u][v][2]), "+d"(sums[u][v][3])
              : "d"(a[u][0]), "d"(a[u][1]), "d"(b[v]));
#else
          $UNROLL for (int w = 0; w < 2; ++w) {
            asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1},{%2},{%3},{%0,%1};"
                : "+d"(sums[u][v][2 * w]), "+d"(sums[u][v][2 * w + 1]) : "d"(a[u][w]), "d"(b[v]));
          }
#endif
        }
      }
    }
#else
    for (int h = 0; h < $STEP; ++h) {
      $UNROLL for (int f = 0; f < 4 * $FM * $FN; ++f) {
        const int u = f / 4 / $FN, v = f / 4 % $FN, w = f % 4;
        sums[u][v][w] = fma(tiles[side ^ 1][0][h][warp_i + 16 * u + 8 * (w / 2) + g],
                            tiles[side ^ 1][1][h][warp_j + 8 * v + 2 * q + w % 2], sums[u][v][w]);
      }
    }
#endif
  }
  $UNROLL for (int e = 0; e < 4; ++e) {
    tiles[side][0][a_k + e * a_dk][a_i + e * a_di] = k0 + a_k + e * a_dk < k_end ? next_a[e] : 0;
    tiles[side][1][b_k + e * b_dk][b_j + e * b_dj] = k0 + b_k + e * b_dk < k_end ? next_b[e] : 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// Totals leave through local memory, 32 rows at a time: the stores are then contiguous, and the
// elementwise end stands in the source once.
local $REAL(*slab)[$TILE + 1] = (local $REAL(*)[$TILE + 1])tiles;
$ROLLED for (int part = 0; part < $FM; ++part) {
  $UNROLL for (int f = 0; f < 4 * $FM * $FN; ++f) {
    const int u = f / 4 / $FN, v = f / 4 % $FN, w = f % 4;
    if (u == part) slab[warp_i / $FM + 8 * (w / 2) + g][warp_j + 8 * v + 2 * q + w % 2] = sums[u][v][w];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  $UNROLL_4 for (int e = thread; e < 32 * $TILE; e += 256) {
    const int row = $OUT_ALONG_J ? e / $TILE : e % 32, column = $OUT_ALONG_J ? e % $TILE : e / 32;
    const long i = i0 + (row / 16 * $FM + part) * 16 + row % 16, j = j0 + column;
    if (i < m && j < n) {
      $REAL total = slab[row][column];
      @product_finish
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
