// Files that version 1 wrote. Every later release must open them, so they are never regenerated.
#include "ir/stored/json.h"
#include "search/trial_runner.h"
#include "tests/support/command.h"
#include "tests/support/workloads.h"

namespace redtune::test {
namespace {

void copy_fixtures(const TestDirectory& dir) {
  std::filesystem::copy(REDTUNE_SOURCE_DIR "/tests/fixtures/version1", dir / "");
}

TEST(Version1, TheDatabaseBundleAndTableOpenWhole) {
  const TestDirectory dir;
  copy_fixtures(dir);
  dir.output("import table.json --db imported.db");
  const Json stored = Json::parse(dir.read("table.json")).at("entries");
  for (const char* file : {"database.db", "kernels.bundle", "imported.db"}) {
    const std::string exported = dir.output(fmt::format("export --db {} --format json -o -", file));
    EXPECT_EQ(Json::parse(exported).at("entries"), stored) << file;
  }
  const Database database(dir / "database.db", Database::Mode::Read);
  for (const Table& table : database.tables())
    EXPECT_EQ(database.trials(study_of(table)).size(), 10);
}

TEST(Version1, ItsConfigsStillGiveRightKernels) {
  const TestDirectory dir;
  copy_fixtures(dir);
  EXPECT_THAT(dir.output("verify --db kernels.bundle --backend cpu --max-bytes 100kB"),
              testing::MatchesRegex("rmsnorm: right.*sum_all_64k: right.*"));
}

}  // namespace
}  // namespace redtune::test
