// The threads form a square, and each keeps every $SIDE-th row and column in registers. Columns are
// shared as they become final, and stay unscaled until the end, so each pivot needs one barrier.
local $REAL columns[$BLOCK][$BLOCK + 1], roots[$BLOCK];
const long batch = group;
const int size = m, first_row = thread / $SIDE, first_column = thread % $SIDE;
$REAL own[$EACH][$EACH];
$IN_REGISTERS for (int u = 0; u < $EACH; ++u) {
  $IN_REGISTERS for (int v = 0; v <= u; ++v) {
    const int i = min(u * $SIDE + first_row, size - 1), j = min(v * $SIDE + first_column, i);
    $REAL value;
    @a
    own[u][v] = value;
  }
}
$IN_REGISTERS for (int w = 0; w < $EACH; ++w) {
  $ROLLED for (int k = w * $SIDE; k < min((w + 1) * $SIDE, size); ++k) {
    if (k % $SIDE == first_column) {
      $IN_REGISTERS for (int u = w; u < $EACH; ++u) columns[k][u * $SIDE + first_row] = own[u][w];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const $REAL reciprocal = columns[k][k] > 0 ? 1 / columns[k][k] : NAN;
    $IN_REGISTERS for (int u = w; u < $EACH; ++u) {
      const $REAL scale = -columns[k][u * $SIDE + first_row] * reciprocal;
      $IN_REGISTERS for (int v = w; v <= u; ++v) own[u][v] = fma(scale, columns[k][v * $SIDE + first_column], own[u][v]);
    }
  }
}
for (int j = thread; j < size; j += $SIDE * $SIDE) roots[j] = columns[j][j] > 0 ? sqrt(columns[j][j]) : NAN;
barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);  // The results overwrite what others have read.
for (int i = first_row; i < size; i += $SIDE) {
  for (int j = first_column; j <= i; j += $SIDE) {
    const $REAL value = i == j ? roots[j] : columns[j][i] / roots[j];
    @store
  }
}
