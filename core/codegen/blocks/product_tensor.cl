// Adds four steps of k to the sums, from the fragments in x and y.
$UNROLL for (int v = 0; v < ACROSS; ++v) {
#if $TENSOR >= 90
  $UNROLL for (int u = 0; u < DOWN; u += 2) {
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3},{%4,%5},{%6},{%0,%1,%2,%3};"
        : "+d"(sums[u][2 * v]), "+d"(sums[u][2 * v + 1]), "+d"(sums[u + 1][2 * v]), "+d"(sums[u + 1][2 * v + 1])
        : "d"(x[u]), "d"(x[u + 1]), "d"(y[v]));
  }
#else
  $UNROLL for (int u = 0; u < DOWN; ++u) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1},{%2},{%3},{%0,%1};"
        : "+d"(sums[u][2 * v]), "+d"(sums[u][2 * v + 1]) : "d"(x[u]), "d"(y[v]));
  }
#endif
}
