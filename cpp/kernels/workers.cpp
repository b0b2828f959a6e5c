#include "kernels/workers.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <system_error>
#include <vector>

#ifdef __linux__
#include <pthread.h>
#include <sched.h>
#endif

namespace occamx {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};
constexpr double kNanosecondsPerThread = 50'000;

/// Unwinds a worker after another has failed. It never leaves the outermost loop.
struct Cancelled {};

/// Whether `ready` comes true within a short wait that keeps the core. A thread that gave its core
/// to another process, or to an idle BLAS thread, would not get it back for milliseconds.
template <class Ready>
bool comes_soon(Ready ready) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds{200};
  while (!ready()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

enum class Core { kThis, kAnother };

/// Moves a thread that is waiting to run, by narrowing its affinity for an instant. Linux often
/// leaves one queued for milliseconds behind a busy thread while another core idles.
void move_to([[maybe_unused]] Core core, [[maybe_unused]] std::thread& thread) {
#ifdef __linux__
  cpu_set_t allowed, target;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  CPU_ZERO(&target);
  CPU_SET(sched_getcpu(), &target);
  if (core == Core::kAnother) CPU_XOR(&target, &target, &allowed);
  pthread_setaffinity_np(thread.native_handle(), sizeof target, &target);
  pthread_setaffinity_np(thread.native_handle(), sizeof allowed, &allowed);
#endif
}

int usable_cores() {
#ifdef __linux__
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
#endif
  return std::max(1u, std::thread::hardware_concurrency());
}

}  // namespace

Workers::Workers(std::optional<int> threads, Poll poll)
    : threads_(threads.value_or(0)), poll_(std::move(poll)) {
  if (const char* setting = std::getenv("OMP_NUM_THREADS")) limit_ = std::atoi(setting);
}

int Workers::threads() const {
  if (threads_ == 0) threads_ = limit_ > 0 ? std::min(limit_, usable_cores()) : usable_cores();
  return threads_;
}

void Workers::checkpoint() {
  if (cancelled_.load(std::memory_order_relaxed)) throw Cancelled{};
  if (std::this_thread::get_id() != caller_ || Clock::now() - last_poll_ < kPollInterval) return;
  const double reported = reported_.load(std::memory_order_relaxed);
  poll_(reported >= 0 ? reported : loop_fraction_);
  last_poll_ = Clock::now();
}

void Workers::for_each(Index blocks, double nanoseconds, const Block& body) {
  if (looping_) {
    for (Index block = 0; block < blocks; ++block) {
      body(block, 0);
      checkpoint();
    }
    return;
  }
  const double worthwhile = std::min<double>(blocks, nanoseconds / kNanosecondsPerThread);
  std::atomic<Index> next = 0;
  const int count = worthwhile < 2 ? 1 : static_cast<int>(std::min<double>(worthwhile, threads()));
  run_threads(count, [&](int worker) {
    for (Index block; (block = next.fetch_add(1, std::memory_order_relaxed)) < blocks;) {
      if (worker == 0) loop_fraction_ = static_cast<double>(block) / blocks;
      body(block, worker);
      checkpoint();
    }
  });
}

void Workers::reduce(Index blocks, double nanoseconds, const Block& body, const Block& merge) {
  std::atomic<Index> turn = 0;
  for_each(blocks, nanoseconds, [&](Index block, int worker) {
    body(block, worker);
    while (!comes_soon([&] { return turn.load(std::memory_order_acquire) == block; })) {
      checkpoint();
      std::this_thread::yield();
    }
    merge(block, worker);
    turn.store(block + 1, std::memory_order_release);
  });
}

void Workers::run_threads(int count, const std::function<void(int)>& work) {
  std::mutex mutex;
  std::condition_variable one_finished;
  std::atomic<std::size_t> finished = 0;
  std::exception_ptr failure;
  const auto guarded = [&](const auto& task) {
    try {
      task();
    } catch (const Cancelled&) {
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (!failure) failure = std::current_exception();
      cancelled_ = true;
    }
  };

  std::vector<std::thread> others;
  std::vector<std::atomic<bool>> started(count - 1);
  others.reserve(count - 1);
  looping_ = true;
  try {
    for (int worker = 1; worker < count; ++worker) {
      others.emplace_back([&, worker] {
        started[worker - 1] = true;
        guarded([&] { work(worker); });
        const std::lock_guard lock(mutex);
        ++finished;
        one_finished.notify_one();
      });
      move_to(Core::kAnother, others.back());
    }
  } catch (const std::system_error&) {
    // The system has no more threads to give; those that started share the blocks.
  }
  guarded([&] {
    work(0);
    // On a busy machine a thread may not have run yet. No block is left, so it need only end.
    for (std::size_t i = 0; i < others.size(); ++i) {
      if (!started[i]) move_to(Core::kThis, others[i]);
    }
    // Only this thread can see Ctrl-C, so it keeps polling while the others finish.
    const auto all_finished = [&] { return finished == others.size(); };
    if (others.empty() || comes_soon(all_finished)) return;
    const auto wait = [&] {
      std::unique_lock lock(mutex);
      return one_finished.wait_for(lock, kPollInterval, all_finished);
    };
    while (!wait()) checkpoint();
  });
  for (std::thread& thread : others) thread.join();
  looping_ = false;
  cancelled_.store(false, std::memory_order_relaxed);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace occamx
