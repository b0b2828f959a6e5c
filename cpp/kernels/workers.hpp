// The one way that kernels use threads, notice Ctrl-C and report progress.
//
// Threads start per call and are joined before it returns, so a fork never inherits any. Cut work
// into blocks whose bounds depend on the problem alone, seed random streams per block, and combine
// floating-point results in block order: the bits are then the same for any number of threads.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <thread>

#include "kernels/matrix.hpp"

namespace occamx {

/// Serves one call at a time, made from the thread that constructed it.
class Workers {
 public:
  /// Runs on the calling thread every 50 ms with the fraction done. It throws to cancel the job.
  using Poll = std::function<void(double fraction)>;
  /// `worker` is below threads(), and no two blocks run with the same one at once.
  using Block = std::function<void(Index block, int worker)>;

  /// With no `threads`, uses the cores this process may run on, or OMP_NUM_THREADS if that is
  /// fewer.
  Workers(std::optional<int> threads, Poll poll);

  /// While one exists, successive loops share their threads, which speeds up a run of short
  /// ones. Make it within a call, so that they are still joined before that returns.
  class Team {
   public:
    explicit Team(Workers& workers);
    ~Team();

   private:
    friend Workers;
    struct Threads;

    Workers& workers_;
    std::unique_ptr<Threads> threads_;  // none inside another team, or inside a loop
  };

  int threads() const;

  /// Runs `body` on each block, starting them in order. `nanoseconds` is a rough serial time for
  /// the whole loop: a thread costs about 30 microseconds, so small jobs stay serial. A loop nested
  /// in another runs serially as worker 0. The first exception is rethrown here.
  void for_each(Index blocks, double nanoseconds, const Block& body);

  /// As for_each, and then `merge` on the same worker, one block at a time in block order. This
  /// gives reproducible sums from one scratch buffer per worker.
  void reduce(Index blocks, double nanoseconds, const Block& body, const Block& merge);

  /// Call from any thread at least every 0.1 s within a long block or a serial loop; it throws if
  /// the job is cancelled. Costs about 30 ns.
  void checkpoint();

  /// Sets the fraction done, for jobs that are not one loop over equal blocks. Thread-safe.
  void report(double fraction) { reported_.store(fraction, std::memory_order_relaxed); }

 private:
  using Clock = std::chrono::steady_clock;

  void run_threads(int count, const std::function<void(int worker)>& work);

  mutable int threads_;  // 0 until first needed: counting cores would slow the smallest calls
  int limit_ = 0;
  Poll poll_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point last_poll_ = Clock::now();
  Team::Threads* team_ = nullptr;
  bool looping_ = false;
  double loop_fraction_ = 0;
  std::atomic<double> reported_ = -1;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace occamx
