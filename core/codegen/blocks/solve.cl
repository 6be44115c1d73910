// A group takes $SIDE right-hand sides, and a thread keeps every $SIDE-th row of one in registers. Rows
// are shared as they become final, so each pivot needs one barrier.
local $REAL triangle[$BLOCK][$BLOCK + 1], reciprocals[$BLOCK], solved[$BLOCK][$SIDE];
const long across = (n + $SIDE - 1) / $SIDE, batch = group / across;
const int size = m, first_row = thread / $SIDE, column = thread % $SIDE;
const long j = group % across * $SIDE + column;
$REAL own[$EACH];
$IN_REGISTERS for (int u = 0; u < $EACH; ++u) {
  const int i = min(u * $SIDE + first_row, size - 1);
  $REAL value = 0;
  if (j < n) {
    @b
  }
  own[u] = value;
  $IN_REGISTERS for (int v = 0; v <= u; ++v) {
    const int k = min(v * $SIDE + column, i);
    @a
    triangle[u * $SIDE + first_row][v * $SIDE + column] = value;
  }
}
barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);  // The results overwrite what others have read.
for (int i = thread; i < size; i += $SIDE * $SIDE) reciprocals[i] = $UNIT_DIAGONAL ? 1 : 1 / triangle[i][i];
barrier(CLK_LOCAL_MEM_FENCE);
$IN_REGISTERS for (int w = 0; w < $EACH; ++w) {
  $ROLLED for (int k = w * $SIDE; k < min((w + 1) * $SIDE, size); ++k) {
    if (k % $SIDE == first_row) solved[k][column] = $TIMES(own[w], reciprocals[k], 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    $IN_REGISTERS for (int u = w; u < $EACH; ++u) own[u] = $TIMES_ADD(triangle[u * $SIDE + first_row][k], -solved[k][column], own[u]);
  }
}
for (int i = first_row; i < size && j < n; i += $SIDE) {
  const $REAL value = solved[i][column];
  @store
}
