// A group takes 16 right-hand sides. Rows stay unscaled until the end, so that each pivot needs one
// barrier. The diagonal holds reciprocals.
local $REAL triangle[$BLOCK][$BLOCK + 1], x[$BLOCK][16 + 1];
const long batch = group / ((n + 15) / 16), j0 = group % ((n + 15) / 16) * 16;
const int size = m, columns = min(n - j0, 16L), first_row = thread / $SIDE, first_column = thread % $SIDE;
for (int i = first_row; i < size; i += $SIDE) {
  for (int k = first_column; k <= i; k += $SIDE) {
    $REAL value;
    @a
    triangle[i][k] = k < i ? value : $UNIT_DIAGONAL ? 1 : 1 / value;
  }
  for (int column = first_column; column < columns; column += $SIDE) {
    const long j = j0 + column;
    $REAL value;
    @b
    x[i][column] = value;
  }
}
for (int k = 0; k < size; ++k) {
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int column = first_column; column < columns; column += $SIDE) {
    const $REAL solved = -$TIMES(x[k][column], triangle[k][k], 0);
    for (int i = k + 1 + first_row; i < size; i += $SIDE) x[i][column] = $TIMES_ADD(triangle[i][k], solved, x[i][column]);
  }
}
barrier(CLK_LOCAL_MEM_FENCE);
for (int i = first_row; i < size; i += $SIDE) {
  for (int column = first_column; column < columns; column += $SIDE) {
    const long j = j0 + column;
    const $REAL value = $TIMES(x[i][column], triangle[i][i], 0);
    @store
  }
}
