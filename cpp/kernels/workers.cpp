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
/// A team's thread starts once for many loops.
constexpr double kNanosecondsPerTeamThread = 15'000;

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

/// Helpers join whichever loop is open when they get to run. No loop waits for one that has not.
struct Workers::Team::Threads {
  std::mutex mutex;
  std::condition_variable opened, left;
  std::function<void(int)> work;
  int wanted = 0;  // workers, the caller included; 0 between loops
  bool ended = false;
  const int cores = usable_cores();  // helpers beyond them must not spin
  std::atomic<Index> loop = 0;
  std::atomic<int> inside = 0;
  std::vector<std::thread> helpers;
  std::atomic<std::size_t> started = 0;

  std::unique_lock<std::mutex> take_lock(bool spin = true) {
    std::unique_lock lock(mutex, std::defer_lock);
    if (!spin || !comes_soon([&] { return lock.try_lock(); })) lock.lock();
    return lock;
  }

  void serve(int worker) {
    ++started;
    const bool has_core = worker < cores;
    for (Index seen = 0;;) {
      const auto news = [&] { return loop != seen; };
      if (has_core) comes_soon(news);
      std::unique_lock lock = take_lock(has_core);
      opened.wait(lock, news);
      if (ended) return;
      seen = loop;
      if (worker >= wanted) continue;
      ++inside;
      lock.unlock();
      work(worker);
      lock = take_lock(has_core);
      if (--inside == 0) left.notify_one();
    }
  }

  void open(int count, std::function<void(int)> task) {
    {
      const std::unique_lock lock = take_lock();
      work = std::move(task), wanted = count, ++loop;
    }
    opened.notify_all();
    try {
      for (int worker = helpers.size() + 1; worker < count; ++worker) {
        move_to(Core::kAnother, helpers.emplace_back(&Threads::serve, this, worker));
      }
    } catch (const std::exception&) {
      // The system has no more threads to give; those that started share the blocks.
    }
  }

  /// Admits no more helpers, and returns whether the last has left within the poll interval.
  bool close() {
    const auto empty = [&] { return inside == 0; };
    comes_soon(empty);
    std::unique_lock lock = take_lock();
    wanted = 0;
    return left.wait_for(lock, kPollInterval, empty);
  }

  ~Threads() {
    {
      const std::lock_guard lock(mutex);
      // On a busy machine a helper may not have run yet. It need only end.
      for (std::size_t i = started; i < helpers.size(); ++i) move_to(Core::kThis, helpers[i]);
      ended = true, ++loop;
    }
    opened.notify_all();
    for (std::thread& helper : helpers) helper.join();
  }
};

Workers::Team::Team(Workers& workers) : workers_(workers) {
  if (workers.team_ || workers.looping_) return;
  threads_ = std::make_unique<Threads>();
  workers.team_ = threads_.get();
}

Workers::Team::~Team() {
  if (threads_) workers_.team_ = nullptr;
}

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
  const double least = team_ ? kNanosecondsPerTeamThread : kNanosecondsPerThread;
  const double worthwhile = std::min<double>(blocks, nanoseconds / least);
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
  std::mutex mutex;
  // Blocks that wait at once are no more than the threads and consecutive, so each has its own.
  std::vector<std::condition_variable> called(looping_ || blocks < 2 ? 1 : threads());
  for_each(blocks, nanoseconds, [&](Index block, int worker) {
    body(block, worker);
    const auto is_due = [&] { return turn.load(std::memory_order_acquire) == block; };
    const auto sleep = [&] {
      std::unique_lock lock(mutex);
      return called[block % called.size()].wait_for(lock, kPollInterval, is_due);
    };
    if (!is_due() && (block > turn + 1 || !comes_soon(is_due))) {
      while (!sleep()) checkpoint();
    }
    merge(block, worker);
    {
      const std::lock_guard lock(mutex);
      turn.store(block + 1, std::memory_order_release);
    }
    called[(block + 1) % called.size()].notify_one();
  });
}

void Workers::run_threads(int count, const std::function<void(int)>& work) {
  std::mutex mutex;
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

  std::optional<Team> own;
  if (count > 1) own.emplace(*this);
  looping_ = true;
  const auto take_part = [&](int worker) { guarded([&] { work(worker); }); };
  if (count > 1) team_->open(count, std::cref(take_part));
  take_part(0);
  // Only this thread can see Ctrl-C, so it keeps polling while the others finish.
  while (count > 1 && !team_->close()) guarded([&] { checkpoint(); });
  looping_ = false;
  cancelled_.store(false, std::memory_order_relaxed);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace occamx
