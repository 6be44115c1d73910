// The steps of an Elimination, which elimination.h describes. With A = L D L', `a` has a number for
// each slot: D on the diagonal, and L D below it. No two work-items write to one place, and each
// adds in a fixed order, so results repeat.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

#define LIST global const int*
#define IN global const double*
#define OUT global double*

// Every kernel does the items from `first` to `end`, and takes the whole plan.
//   start, row, column     the sparse columns' entries; those in the rest begin at rest_start
//   row_start, row_entry   the entries of each row
//   by_level               the sparse columns level by level, and then their entries likewise
//   term_start, term       the terms of each slot
#define PLAN                                                                                  \
  long end, long first, int size, int sparse, LIST order, LIST start, LIST rest_start,        \
      LIST row, LIST column, LIST row_start, LIST row_entry, LIST by_level, LIST rest_row,    \
      LIST rest_column, LIST slot, LIST term_start, LIST term
#define KERNEL(threads) kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define ITEM(name)                                \
  const long name = first + get_global_id(0);     \
  if (end < 0 || name >= end) return
#define REST ((long)(size - sparse))

// The entry of column `j` that is in row `i`. There is one.
int find(LIST start, LIST row, int i, int j) {
  int low = start[j], high = start[j + 1] - 1;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (row[middle] < i) low = middle + 1; else high = middle;
  }
  return low;
}

// Where one of `parts` equal parts of a row's entries begins.
int cut(LIST row_start, int i, long part, long parts) {
  return row_start[i] + (row_start[i + 1] - row_start[i]) * part / parts;
}

// An item is a slot.
KERNEL(64)
assemble(PLAN, IN values, double damping, OUT a, OUT diagonal, OUT dense) {
  ITEM(s);
  double sum = 0;
  for (int k = term_start[s]; k < term_start[s + 1]; ++k) sum += values[term[k]];
  const long own = s - size - start[sparse];
  if (s < size) {
    a[s] = diagonal[s] = sum + damping * (fabs(sum) + 1);
    if (s >= sparse) dense[(s - sparse) * (REST + 1)] = a[s];
  } else if (own < 0) {
    a[s] = sum / 2;
  } else {
    dense[rest_row[own] * REST + rest_column[own]] = sum / 2;
  }
}

// An item is a column of one level, which takes the updates of the earlier ones.
KERNEL(64)
eliminate(PLAN, OUT a) {
  ITEM(item);
  const int j = by_level[item];
  OUT below = a + size;
  double pivot = a[j];
  for (int r = row_start[j]; r < row_start[j + 1]; ++r) {
    const int e = row_entry[r], k = column[e];
    const double ratio = below[e] / a[k];
    pivot -= ratio * below[e];
    for (int f = e + 1; f < start[k + 1]; ++f)
      below[find(start, row, row[f], j)] -= ratio * below[f];
  }
  a[j] = pivot;
}

#if TEAM > 1
#define TOGETHER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#else
#define TOGETHER
#endif

// A work-group makes one part of the updates of a row of the rest, in that part's own matrix. It
// takes the columns in turn, and looks up many at once so that a long row waits for fewer loads.
KERNEL(TEAM)
update_rest(PLAN, IN a, long parts, OUT dense) {
  local int from[TEAM], to[TEAM];
  local double ratio[TEAM];
  if (end < 0) return;
  const long item = first / TEAM + get_group_id(0), i = item / parts, part = item % parts;
  const int own = get_local_id(0), last = cut(row_start, sparse + i, part + 1, parts);
  IN below = a + size;
  OUT target = dense + (part * REST + i) * REST;
  for (int r = cut(row_start, sparse + i, part, parts); r < last; r += TEAM) {
    const int e = row_entry[min(r + own, last - 1)], k = column[e];
    from[own] = rest_start[k];
    to[own] = e;
    ratio[own] = below[e] / a[k];
    TOGETHER;
    for (int s = 0; s < min(TEAM, last - r); ++s) {
      for (int f = from[s] + own; f <= to[s]; f += TEAM)
        target[row[f] - sparse] -= ratio[s] * below[f];
      TOGETHER;
    }
  }
}

// An item is a run of columns. It gives the sum of their log pivots, and the first bad one or -1.
KERNEL(64)
judge_pivots(PLAN, IN a, IN diagonal, IN rest_pivots, long run, double least, OUT found) {
  ITEM(item);
  double sum = 0, bad = -1;
  for (long j = min(item * run + run, (long)size); j-- > item * run;) {
    const double pivot = j < sparse ? a[j] : rest_pivots[j - sparse];
    if (!(pivot > least * fabs(diagonal[j])) || isinf(pivot)) bad = order[j];
    sum += log(pivot);
  }
  found[2 * item] = sum;
  found[2 * item + 1] = bad;
}

// An item is a column of one level. `x` gets the solution of L D x = b, in the unknowns' order.
KERNEL(64)
forward(PLAN, IN a, IN b, OUT x) {
  ITEM(item);
  const int j = by_level[item];
  double sum = b[order[j]];
  for (int r = row_start[j]; r < row_start[j + 1]; ++r)
    sum -= a[size + row_entry[r]] * x[order[column[row_entry[r]]]];
  x[order[j]] = sum / a[j];
}

// An item is one part of an element of the rest's right-hand side.
KERNEL(64)
forward_rest(PLAN, IN a, IN b, IN x, long parts, OUT sides) {
  ITEM(item);
  const long part = item % parts, i = sparse + item / parts;
  double sum = part == 0 ? b[order[i]] : 0;
  const int last = cut(row_start, i, part + 1, parts);
  for (int r = cut(row_start, i, part, parts); r < last; ++r)
    sum -= a[size + row_entry[r]] * x[order[column[row_entry[r]]]];
  sides[item] = sum;
}

// An item is a column of one level, or of the rest.
KERNEL(64)
backward(PLAN, IN a, IN rest_x, OUT x) {
  ITEM(item);
  if (item >= sparse) {
    x[order[item]] = rest_x[item - sparse];
    return;
  }
  const int j = by_level[item];
  double sum = 0;
  for (int e = start[j]; e < start[j + 1]; ++e) sum += a[size + e] * x[order[row[e]]];
  x[order[j]] -= sum / a[j];
}

// An item is a run of elements.
KERNEL(64)
multiply(PLAN, IN x, IN y, long run, OUT sums) {
  ITEM(item);
  double sum = 0;
  for (long j = item * run; j < min(item * run + run, (long)size); ++j) sum += x[j] * y[j];
  sums[item] = sum;
}

KERNEL(64)
advance(PLAN, IN x, IN change, double scale, OUT moved) {
  ITEM(j);
  moved[j] = x[j] + scale * change[j];
}

// Takahashi's recurrence: `w` gets the inverse at each slot, from the last level to the first. An
// item is an entry of one level.
KERNEL(64)
invert_entries(PLAN, IN a, IN rest_inverse, OUT w) {
  ITEM(item);
  const int e = by_level[sparse + item], i = row[e], k = column[e];
  const int searched = i < sparse ? start[k + 1] : rest_start[k];
  double sum = 0;
  for (int f = start[k]; f < searched; ++f) {
    const int j = row[f];
    sum += a[size + f] * w[i == j ? i : size + find(start, row, max(i, j), min(i, j))];
  }
  for (int f = searched; f < start[k + 1]; ++f)
    sum += a[size + f] * rest_inverse[(i - sparse) * REST + row[f] - sparse];
  w[size + e] = -sum / a[k];
}

// An item is a column of one level, or of the rest.
KERNEL(64)
invert_pivots(PLAN, IN a, IN rest_inverse, OUT w, OUT diagonal) {
  ITEM(item);
  if (item >= sparse) {
    diagonal[order[item]] = w[item] = rest_inverse[(item - sparse) * (REST + 1)];
    return;
  }
  const int j = by_level[item];
  double sum = 1;
  for (int e = start[j]; e < start[j + 1]; ++e) sum -= a[size + e] * w[size + e];
  diagonal[order[j]] = w[j] = sum / a[j];
}

// An item is a term.
KERNEL(64)
spread(PLAN, IN w, IN rest_inverse, OUT at_terms) {
  ITEM(k);
  const long own = slot[k] - size - start[sparse];
  at_terms[k] = own < 0 ? w[slot[k]] : rest_inverse[rest_row[own] * REST + rest_column[own]];
}
