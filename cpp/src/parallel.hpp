#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <thread>

#include "dprime/stack.hpp"

namespace dprime {

// Hands out the numbers 0 .. count - 1, each once, to whichever thread asks next.
class Tasks {
 public:
  explicit Tasks(size_t count) : count_(count) {}
  std::optional<size_t> next();
  // Throws on an interrupt or another thread's failure. next() does this; a long task calls it as
  // well.
  void poll();
  void cancel() { cancelled_ = true; }

 private:
  const size_t count_;
  std::atomic<size_t> next_ = 0;
  std::atomic<bool> cancelled_ = false;
  const std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_check_ = std::chrono::steady_clock::now();
};

// Runs `worker` on up to `threads` threads, the caller's included, and rethrows the first
// exception. Threads start and end within the call: a pool would not survive a fork.
void run_workers(size_t tasks, unsigned threads, const std::function<void(Tasks&)>& worker);

// No more threads than repay their start, for a job of about this length.
inline unsigned worthwhile(unsigned threads, double nanoseconds) {
  return static_cast<unsigned>(std::clamp(nanoseconds / 1e5, 1.0, std::max(1.0, 1.0 * threads)));
}

// Calls body(first, length) for consecutive blocks of `step` items.
template <class Body>
void for_blocks(size_t count, size_t step, unsigned threads, Body body) {
  if (count == 0) return;
  if (count <= step) return body(size_t{0}, count);
  run_workers(ceil_div(count, step), threads, [&](Tasks& tasks) {
    while (auto block = tasks.next()) body(*block * step, std::min(step, count - *block * step));
  });
}

// Runs of items that are summed apart. Their number is fixed, so the bits do not depend on the
// threads.
struct Shares {
  size_t items, count = std::min<size_t>(ceil_div(items, 8), 16);

  size_t first(size_t share) const { return items * share / count; }
};

}  // namespace dprime
