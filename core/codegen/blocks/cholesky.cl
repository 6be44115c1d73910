// Columns stay unscaled until the end, so that each pivot needs one barrier.
local $REAL block[$BLOCK][$BLOCK + 1];
const long batch = group;
const int size = m, first_row = thread / $SIDE, first_column = thread % $SIDE;
for (int i = first_row; i < size; i += $SIDE) {
  for (int j = first_column; j <= i; j += $SIDE) {
    $REAL value;
    @a
    block[i][j] = value;
  }
}
for (int k = 0; k < size; ++k) {
  barrier(CLK_LOCAL_MEM_FENCE);
  const $REAL reciprocal = block[k][k] > 0 ? 1 / block[k][k] : NAN;
  for (int i = k + 1 + first_row; i < size; i += $SIDE) {
    const $REAL scale = -block[i][k] * reciprocal;
    for (int j = k + 1 + first_column; j <= i; j += $SIDE) block[i][j] = fma(scale, block[j][k], block[i][j]);
  }
}
barrier(CLK_LOCAL_MEM_FENCE);
for (int j = first_column; j < size; j += $SIDE) {
  const $REAL root = block[j][j] > 0 ? sqrt(block[j][j]) : NAN;
  for (int i = first_row; i < size; i += $SIDE) {
    if (i >= j) {
      const $REAL value = i == j ? root : block[i][j] / root;
      @store
    }
  }
}
