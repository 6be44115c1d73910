
// Starts to move a line to the second-level cache.
int fetch_line(global const void* address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
  return 0;
}
