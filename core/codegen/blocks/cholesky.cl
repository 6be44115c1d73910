// A group factors one diagonal block, and with it $BELOW rows under it. The threads form a square,
// and each keeps every $SIDE-th row and column in registers. Columns are shared as they become
// final, and stay unscaled until the end, so each pivot needs one barrier.
enum { EACH = $BLOCK / $SIDE };
local $REAL columns[2][$BLOCK + $BELOW], roots[$BLOCK];
const int height = $BELOW ? $BELOW : $BLOCK, first_row = thread / $SIDE, first_column = thread % $SIDE;
const long down = (m + height - 1) / height, batch = group / down, i0 = group % down * height;
const long corner = $BELOW ? 0 : i0;
const int rows = min(m - i0, (long)height), size = $BELOW ? $BLOCK : rows;
// Several threads pad the rows below, so that their loops can be unrolled.
const int own_rows = EACH + ($SIDE > 1 ? $BELOW / $SIDE : min(rows, $BELOW));
$REAL own[EACH + $BELOW / $SIDE][EACH];
$IN_REGISTERS for (int u = 0; u < EACH; ++u) {
  $IN_REGISTERS for (int v = 0; v <= u; ++v) {
    const int row = min(u * $SIDE + first_row, size - 1);
    const long i = corner + row, j = corner + min(v * $SIDE + first_column, row);
    $REAL value;
    @a
    own[u][v] = value;
  }
}
$IN_REGISTERS for (int u = EACH; u < own_rows; ++u) {
  $IN_REGISTERS for (int v = 0; v < EACH; ++v) {
    const long i = i0 + min((u - EACH) * $SIDE + first_row, rows - 1), j = v * $SIDE + first_column;
    $REAL value;
    @b
    own[u][v] = value;
  }
}
$IN_REGISTERS for (int w = 0; w < EACH; ++w) {
  $ROLLED for (int k = w * $SIDE; k < min((w + 1) * $SIDE, size); ++k) {
    local $REAL* const column = columns[k & 1];
    if (k == w * $SIDE + first_column) {
      $IN_REGISTERS for (int u = w; u < own_rows; ++u) column[u * $SIDE + first_row] = own[u][w];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const $REAL reciprocal = column[k] > 0 ? 1 / column[k] : NAN;
    $IN_REGISTERS for (int u = w; u < own_rows; ++u) {
      const $REAL scale = -column[u * $SIDE + first_row] * reciprocal;
      if (w * $SIDE + first_column > k) own[u][w] = fma(scale, column[w * $SIDE + first_column], own[u][w]);
      $IN_REGISTERS for (int v = w + 1; v <= (u < EACH ? u : EACH - 1); ++v) own[u][v] = fma(scale, column[v * $SIDE + first_column], own[u][v]);
    }
  }
}
if (first_row == first_column) {
  $IN_REGISTERS for (int u = 0; u < EACH; ++u) roots[u * $SIDE + first_row] = own[u][u] > 0 ? sqrt(own[u][u]) : NAN;
}
barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);  // The results overwrite what others have read.
$IN_REGISTERS for (int u = $BELOW ? EACH : 0; u < own_rows; ++u) {
  $IN_REGISTERS for (int v = 0; v <= (u < EACH ? u : EACH - 1); ++v) {
    const int row = u * $SIDE + first_row, column = v * $SIDE + first_column;
    const long i = i0 + row - ($BELOW ? $BLOCK : 0), j = corner + column;
    if (i >= m || column > row) continue;
    const $REAL value = row == column ? roots[column] : own[u][v] / roots[column];
    @store
  }
}
