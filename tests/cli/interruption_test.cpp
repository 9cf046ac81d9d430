#include <csignal>
#include <thread>

#include "database/bundle.h"
#include "database/database.h"
#include "tests/support/command.h"
#include "tests/support/workloads.h"

namespace redtune::test {
namespace {

namespace fs = std::filesystem;
using Seconds = std::chrono::duration<double>;

/// The processes that run in the directory, as workers do.
std::vector<pid_t> processes_in(const TestDirectory& dir) {
  std::vector<pid_t> found;
  std::error_code error;
  for (const fs::path& process : fs::directory_iterator("/proc")) {
    if (fs::equivalent(process / "cwd", dir / "", error))
      found.push_back(std::stoi(process.filename()));
  }
  return found;
}

bool eventually(const std::function<bool()>& holds) {
  for (int i = 0; i < 6000 && !holds(); ++i) std::this_thread::sleep_for(Seconds(0.01));
  return holds();
}

i64 trials_in(const TestDirectory& dir, const std::string& database) {
  if (dir.sql(database, "SELECT 1 FROM sqlite_master WHERE name = 'trials'").empty()) return 0;
  return std::stoll(dir.sql(database, "SELECT count(*) FROM trials"));
}

class Interruption : public testing::Test {
 protected:
  Interruption() { dir.write("job.json", job_text("x: f32[64, 512]", "y = sum(x, axis=1)")); }

  TestDirectory dir;
};

// REDTUNE_TEST_KILLS makes the run longer.
TEST_F(Interruption, AKillAtAnyMomentLeavesAWholeDatabaseAndNoWorker) {
  const std::vector<std::string> commands = {"tune job.json --db a.db --target h100 --trials 10",
                                             "import table.json --db a.db",
                                             "merge whole.db -o a.db"};
  dir.output("tune job.json --db whole.db --target h100 --trials 10");
  dir.output("export --db whole.db --format json -o table.json");
  std::vector<Seconds> lengths;
  for (const std::string& command : commands) {
    const auto start = std::chrono::steady_clock::now();
    dir.output(command);
    lengths.emplace_back(std::chrono::steady_clock::now() - start);
  }

  Random random(1);
  for (u64 kill_number = 0; kill_number < setting("REDTUNE_TEST_KILLS", 12); ++kill_number) {
    if (kill_number % 2 == 0) fs::remove(dir / "a.db");
    const size_t which = kill_number % commands.size();
    const Seconds life = lengths[which] * static_cast<double>(pick(random, 1000)) / 1000;
    const pid_t process = dir.start(commands[which]);
    // Counting waits for a commit to end, so the kill comes a little later and may land in the
    // next.
    std::this_thread::sleep_for(0.9 * life);
    const i64 before = trials_in(dir, "a.db");
    std::this_thread::sleep_for(0.1 * life);
    kill(process, SIGKILL);
    dir.finish(process);
    ASSERT_TRUE(eventually([&] { return processes_in(dir).empty(); }));
    ASSERT_NO_THROW(Database(dir / "a.db", Database::Mode::Write).tables());
    ASSERT_EQ(dir.sql("a.db", "PRAGMA integrity_check"), "ok");
    ASSERT_GE(trials_in(dir, "a.db"), before);
  }
  dir.output(commands[0]);
  EXPECT_EQ(dir.output("export --db a.db --format json -o -"), dir.read("table.json"));
}

TEST_F(Interruption, CtrlCKeepsTheWork) {
  const pid_t process = dir.start("tune job.json --db a.db --target h100 --trials 100000");
  ASSERT_TRUE(eventually([&] { return trials_in(dir, "a.db") > 0; }));
  const i64 before = trials_in(dir, "a.db");
  kill(process, SIGINT);
  const Result result = dir.finish(process);
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("the same command resumes"));
  EXPECT_TRUE(eventually([&] { return processes_in(dir).empty(); }));
  EXPECT_FALSE(fs::exists(dir / "a.db-journal"));
  EXPECT_GE(trials_in(dir, "a.db"), before);
  EXPECT_EQ(dir.sql("a.db", "SELECT count(*) FROM trials WHERE status != 'ok'"), "0");
  EXPECT_EQ(dir.sql("a.db", "SELECT count(*) FROM tables"), "0");
}

TEST_F(Interruption, CtrlCDoesNotWaitForACompile) {
  const pid_t process = dir.start("tune job.json --db a.db --target h100 --trials 100000");
  ASSERT_TRUE(eventually([&] { return trials_in(dir, "a.db") > 0; }));
  // Stopped workers stand for compiles that never end.
  std::vector<pid_t> workers = processes_in(dir);
  std::erase(workers, process);
  ASSERT_FALSE(workers.empty());
  for (const pid_t worker : workers) kill(worker, SIGSTOP);
  kill(process, SIGTERM);
  EXPECT_TRUE(eventually([&] { return std::ranges::count(processes_in(dir), process) == 0; }));
  for (const pid_t worker : processes_in(dir)) kill(worker, SIGCONT);
  EXPECT_THAT(dir.finish(process).err, HasSubstr("the same command resumes"));
}

TEST_F(Interruption, AFullDiskIsAClearErrorAndLeavesOldFilesWhole) {
  const std::string full = "trap '' XFSZ; ulimit -f 2";
  dir.output("tune job.json --db a.db --target h100 --trials 2");
  dir.write("a.bundle", "the old one");
  const Result exported = dir.run("export --db a.db --format bundle -o a.bundle", full);
  EXPECT_EQ(exported.status, 1);
  EXPECT_THAT(exported.err, HasSubstr("cannot write a.bundle"));
  EXPECT_EQ(dir.read("a.bundle"), "the old one");

  const Result tuned = dir.run("tune job.json --db a.db --target h100 --trials 4", full);
  EXPECT_EQ(tuned.status, 1);
  EXPECT_THAT(tuned.err, HasSubstr("a.db: disk"));
  EXPECT_EQ(read_tables(dir / "a.db").size(), 1);
}

}  // namespace
}  // namespace redtune::test
