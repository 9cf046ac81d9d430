#include <algorithm>
#include <set>

#include "cli/charts.h"
#include "cli/common.h"
#include "codegen/generate.h"
#include "database/bundle.h"
#include "frontend/job.h"
#include "ir/schedule/loop_nest.h"
#include "ir/stored/json.h"
#include "search/recompile.h"
#include "search/summary.h"
#include "search/trial_runner.h"
#include "tools/traffic.h"

namespace redtune {
namespace {

constexpr size_t kMostFailures = 20;
constexpr size_t kMostSources = 12;

Html page(const std::string& title, const Html& summary, const Html& sections) {
  return Html(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>redtune: {0}</title><style>
:root {{ color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; }}
body {{ max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }}
h2 {{ margin-top: 2.5rem; border-bottom: 1px solid #8886; overflow-wrap: anywhere; }}
table {{ border-collapse: collapse; display: block; overflow-x: auto; }}
th, td {{ padding: .15rem .7rem; text-align: left; border-bottom: 1px solid #8883; }}
.n {{ text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap; }}
pre {{ background: #8881; padding: .7rem; overflow-x: auto; font-size: 13px; }}
figure {{ margin: 1rem 0; max-width: 46rem; }} figcaption {{ font-size: 13px; opacity: .75; }}
svg text {{ font-size: 11px; fill: currentColor; }} rect {{ stroke: Canvas; }}
circle {{ fill: #4682b488; }} polyline {{ fill: none; stroke: #d2691e; stroke-width: 2; }}
summary {{ cursor: pointer; }} details details {{ margin-left: 1.2rem; }}
mark {{ padding: 0 .3rem; }}
</style></head><body><h1>{0}</h1>
<p>The floor is a kernel that only moves the same bytes. The gain is over CINN's default heuristic.
With dims, figures are geometric means over the timed shapes. One kernel means that the whole program
is fused.</p>
<table><tr><th>workload<th class="n">kernels<th class="n">x floor<th class="n">time, us
<th class="n">GB/s<th class="n">gain<th>GPU<th>basis</tr>
{1}</table>
{2}</body></html>
)",
              title, summary, sections);
}

Candidate winner_of(const Workload& workload, const Table& table, const Entry& entry) {
  return Space(workload, table.target, entry.domain)
      .build(exactly(config_to_follow(workload, table, entry)));
}

/// How many kernels the buckets' winners have, such as `1` or `1 to 2`.
std::string kernel_counts(const Workload& workload, const Table& table) {
  std::set<size_t> counts;
  for (const Entry& entry : table.entries) {
    if (!entry.domain.takes_any_pointers())
      counts.insert(winner_of(workload, table, entry).schedule.kernels.size());
  }
  if (counts.size() > 1) return fmt::format("{} to {}", *counts.begin(), *counts.rbegin());
  return counts.empty() ? "-" : std::to_string(*counts.begin());
}

Html summary_row(const Workload& workload, const Table& table, size_t number) {
  const Summary summary = summarize(table);
  return Html(
      R"(<tr><td><a href="#w{}">{}</a><td class="n">{}<td class="n">{}<td class="n">{}<td class="n">{}<td class="n">{}<td>{}<td>{}{}</tr>
)",
      number, table.workload, kernel_counts(workload, table), figure(summary.over_floor, 2),
      figure(summary.time_us, 2), figure(summary.bandwidth_gbs, 0), figure(summary.gain, 2, "x"),
      table.target.name, name_of(table.basis()), staleness(table).empty() ? "" : ", stale");
}

/// The distance from the floor, and how the program is fused at the shape that loses most time to
/// it. Without floors that is the slowest shape.
Html verdict_of(const Workload& workload, const Table& table) {
  const auto loss = [](const Timing& timing) {
    return timing.time_us - timing.floor_us.value_or(0);
  };
  const Timing* worst = nullptr;
  Entry shown = table.entries.front();
  for (const Entry& entry : table.entries) {
    for (const Timing& timing : entry.timings) {
      if (worst != nullptr && loss(timing) <= loss(*worst)) continue;
      worst = &timing;
      shown = entry;
    }
  }
  Candidate winner = winner_of(workload, table, shown);
  const Plan plan = generate(winner.schedule).plan;
  if (worst != nullptr) winner.schedule.domain.typical = worst->point;

  const std::string shape = table.signature.describe(winner.schedule.domain.typical);
  std::string text = "No floor was measured.";
  if (worst != nullptr && worst->floor_us > 0) {
    text = fmt::format("It takes {} times its floor.", figure(summarize(table).over_floor, 2));
    if (!shape.empty())
      text += fmt::format(" It loses most at {}: {:.2f} us against {:.2f}.", shape, worst->time_us,
                          worst->floor_us.value_or(0));
  }
  return Html("<p>{} By the cost model's estimates{}:</p><pre>{}</pre>", text,
              shape.empty() ? "" : " at " + shape, describe_traffic(winner.schedule, plan));
}

Html program_of(const Table& table) {
  std::string text;
  const Signature& signature = table.signature;
  for (size_t i = 0; i < signature.input_count(); ++i) {
    const Argument& input = signature.arguments[i];
    text += fmt::format("{}: {}\n", input.name, signature.describe(input));
  }
  const Json definition = Json::parse(table.definition);
  for (const Json& line : definition.at("program")) text += "\n" + line.get<std::string>();
  return Html("<pre>{}</pre>", text);
}

Html failures_of(const std::vector<Trial>& trials) {
  Html rows;
  size_t count = 0;
  for (const Trial& trial : trials) {
    if (trial.time_us || ++count > kMostFailures) continue;
    rows += Html("<tr><td>{}<td>{}<td>{}<td>{}</tr>", name_of(trial.status), trial.point,
                 to_string(trial.config), trial.message);
  }
  if (count == 0) return Html("<p>None of {} trials failed.</p>", trials.size());
  return Html(
      "<details><summary>{} of {} trials failed</summary>"
      "<table><tr><th>status<th>shape<th>config<th>message</tr>{}</table></details>",
      count, trials.size(), rows);
}

Html winners_of(const Workload& workload, const Table& table) {
  Html all;
  size_t number = 0;
  for (const Entry& entry : table.entries) {
    const Candidate winner = winner_of(workload, table, entry);
    const std::string where = entry.domain.describe(table.signature);
    Html body("<p>{}</p><pre>{}</pre>", to_string(entry.config), print_loop_nest(winner.schedule));
    if (!entry.domain.misaligned && number++ < kMostSources)
      body += Html("<pre>{}</pre>", generate(winner.schedule).listing());
    const std::string time =
        entry.timings.empty()
            ? ""
            : fmt::format(": {:.2f} us {} {}", entry.timings[0].time_us, name_of(entry.basis),
                          table.signature.describe(entry.timings[0].point));
    all += Html("<details><summary>{}{}</summary>{}</details>\n", where.empty() ? "winner" : where,
                time, body);
  }
  return Html("<details><summary>The {} schedules, bucket by bucket</summary>{}</details>\n",
              table.entries.size(), all);
}

Html section_of(const Workload& workload, const Table& table, const std::vector<Trial>& trials,
                size_t number) {
  Html section(R"(<h2 id="w{}">{} <small>on {}</small></h2>)", number, table.workload,
               table.target.name);
  if (const std::string stale = staleness(table); !stale.empty())
    section += Html("<p><mark>Stale</mark> {}.</p>", stale);
  if (table.basis() == Basis::Predicted)
    section += Html("<p><mark>Predicted</mark> No time here was measured.</p>");
  section += Html("{}{}", verdict_of(workload, table), program_of(table));
  if (!table.signature.dims.empty()) section += bucket_map(table);
  if (!trials.empty()) section += Html("{}{}", progress_chart(trials), failures_of(trials));
  return section += winners_of(workload, table);
}

}  // namespace

void report_command(const Request& request) {
  const Database database(request.database, Database::Mode::Read);
  Html summary;
  Html sections;
  size_t number = 0;
  for (const Table& table : selected_tables(all_or_target_tables(request), request)) {
    const Workload workload = parse_workload(table.workload, table.definition);
    summary += summary_row(workload, table, ++number);
    sections += section_of(workload, table, database.trials(study_of(table)), number);
  }
  write_output(
      request,
      page(std::filesystem::path(request.database).filename(), summary, sections).markup());
}

}  // namespace redtune
