// A group takes $SIDE right-hand sides, and a thread keeps a run of rows of one in registers. It
// solves them alone when their turn comes, and then shares them, so each run needs one barrier.
local $REAL triangle[$BLOCK][$BLOCK + 2] __attribute__((aligned(16))), reciprocals[$BLOCK], solved[$BLOCK][$SIDE];
const long across = (n + $SIDE - 1) / $SIDE, batch = group / across;
// Several threads pad the block, so that their loops can be unrolled.
const int size = m, each = $SIDE > 1 ? $BLOCK / $SIDE : size;
const int row = thread / $SIDE, column = thread % $SIDE, first_row = row * each;
const long j = group % across * $SIDE + column;
$REAL own[$BLOCK / $SIDE];
$IN_REGISTERS for (int u = 0; u < each; ++u) {
  const int i = min(first_row + u, size - 1);
  $REAL value = 0;
  if (j < n) {
    @b
  }
  own[u] = value;
}
$IN_REGISTERS for (int u = 0; u < each; ++u) {
  $IN_REGISTERS for (int v = 0; v <= u; ++v) {
    const int down = u * $SIDE + ($A_ALONG_K ? row : column), along = v * $SIDE + ($A_ALONG_K ? column : row);
    const int i = min(down, size - 1), k = min(along, i);
    $REAL value;
    @a
    triangle[down][along] = value;
  }
}
barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);  // The results overwrite what others have read.
for (int i = thread; i < each * $SIDE; i += $SIDE * $SIDE) reciprocals[i] = $UNIT_DIAGONAL ? 1 : 1 / triangle[i][i];
barrier(CLK_LOCAL_MEM_FENCE);
$ROLLED for (int first = 0; first < size; first += each) {
  if (first == first_row) {
    $IN_REGISTERS for (int v = 0; v < each; ++v) {
      own[v] = $TIMES(own[v], reciprocals[first + v], 0);
      $IN_REGISTERS for (int u = v + 1; u < each; ++u) own[u] = $TIMES_ADD(triangle[first + u][first + v], -own[v], own[u]);
    }
    $IN_REGISTERS for (int u = 0; u < each; ++u) solved[first + u][column] = own[u];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (first < first_row) {
    $IN_REGISTERS for (int v = 0; v < each; ++v) {
      $IN_REGISTERS for (int u = 0; u < each; ++u) own[u] = $TIMES_ADD(triangle[first_row + u][first + v], -solved[first + v][column], own[u]);
    }
  }
}
$IN_REGISTERS for (int u = 0; u < each; ++u) {
  const int i = first_row + u;
  if (i >= size || j >= n) continue;
  const $REAL value = own[u];
  @store
}
