#include "tools/verify.h"

#include "cli/common.h"
#include "device/compilers.h"
#include "runtime/library.h"
#include "search/recompile.h"

namespace redtune {
namespace {

const char* in_a_word(const Verdict& verdict) {
  if (!verdict.problems.empty()) return "WRONG";
  return verdict.checks > 0 ? "right" : "NOT CHECKED";
}

void print_verdict(const Table& table, const Verdict& verdict) {
  fmt::print("{}: {}; {} checks against the reference", table.workload, in_a_word(verdict),
             verdict.checks);
  if (table.signature.is_invariant())
    fmt::print(", {} batch sizes compared bit for bit", verdict.batches);
  fmt::print("\n");
  for (const std::string& problem : verdict.problems) fmt::print("  {}\n", problem);
  if (verdict.entries_too_large > 0)
    fmt::print("  {} of {} kernels were not checked: they have no valid shape within --max-bytes\n",
               verdict.entries_too_large, table.entries.size());
  for (const std::string& dim : verdict.unchecked)
    fmt::print(
        "  invariance over {0} was not checked: that needs {0} as a whole axis of the inputs and "
        "of an output\n",
        dim);
}

}  // namespace

void verify_command(const Request& request) {
  std::vector<Table> tables = selected_tables(tables_for_target(request), request);
  const std::unique_ptr<Device> device =
      open_device(request, [&] { return tables.front().target; });
  const bool gpu = device->backend() == Backend::Gpu;
  if (gpu) tables = tables_that_run_on(std::move(tables), device->target());
  TaskRunner tasks(*device, compile_reference(*device));
  CompilePool compilers(own_program(), device->backend());
  int failed = 0;
  int skipped = 0;
  for (const Table& table : tables) {
    const Verdict verdict = verify_table(gpu ? table : compile_table(table, compilers), tasks,
                                         request.tuning.most_timed_bytes);
    print_verdict(table, verdict);
    std::fflush(stdout);
    failed += static_cast<int>(!verdict.problems.empty());
    skipped += static_cast<int>(verdict.checks == 0);
  }
  if (failed > 0) throw WorkError("{} of {} workloads are wrong", failed, tables.size());
  if (skipped > 0) throw WorkError("{} of {} workloads were not checked", skipped, tables.size());
}

}  // namespace redtune
