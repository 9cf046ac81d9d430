#include "measure/compile/compile_pool.h"

#include <malloc.h>
#include <sched.h>
#include <unistd.h>

#include "device/compilers.h"
#include "measure/process.h"

namespace redtune {
namespace {

/// The cores that this process may use, which under Slurm are fewer than the machine has.
int usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0
             ? CPU_COUNT(&allowed)
             : static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

CompilePool::CompilePool(const std::string& program, Backend backend) : backend_(backend) {
  for (int i = std::max(usable_cores(), 1); i > 0; --i)
    threads_.emplace_back([this, program](const std::stop_token& stop) { work(stop, program); });
}

std::shared_future<Compiled> CompilePool::submit(std::string source, int arch) {
  const std::scoped_lock lock(mutex_);
  wake_.notify_one();
  return queue_.emplace_back(PendingCompile{std::move(source), arch, {}}).result.get_future();
}

void CompilePool::work(const std::stop_token& stop, const std::string& program) {
  constexpr std::chrono::minutes kTimeout(3);
  Worker worker(program, "compile");
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [&] { return !queue_.empty(); }) && !stop.stop_requested()) {
    PendingCompile job = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    ++compiles_;
    try {
      const Message reply = worker.call(
          {{"source", job.source}, {"arch", job.arch}, {"backend", backend_}}, kTimeout);
      job.result.set_value({bytes_of(reply["binary"]), reply["log"]});
    } catch (const WorkerLost& lost) {
      job.result.set_value({"", lost.what(), !lost.timed_out()});
    } catch (const std::exception&) {
      job.result.set_exception(std::current_exception());
    }
    lock.lock();
  }
}

void serve_compiles() {
  // Timing and the search come first when every core is compiling. Failing to yield is harmless.
  [[maybe_unused]] const int priority = nice(10);
  // Otherwise the heap shrinks after each compile, and the next one faults it in again.
  constexpr int kHeapToKeep = 32 << 20;
  mallopt(M_TOP_PAD, kHeapToKeep);  // NOLINT(concurrency-mt-unsafe): no thread runs yet.
  serve([](const Message& request) -> Message {
    try {
      return {
          {"binary", as_binary(compile(request["backend"], request["source"], request["arch"]))},
          {"log", ""}};
    } catch (const CompileError& error) {
      return {{"binary", as_binary("")}, {"log", error.what()}};
    }
  });
}

}  // namespace redtune
