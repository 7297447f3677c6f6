#include "cli/saving.hpp"

#include "common/interruption.hpp"
#include "files/draft.hpp"

namespace memtide::cli {

void save_capture(const OutputArguments& output,
                  const std::function<void(const std::filesystem::path&, const std::stop_token&)>& write) {
    const Interruption interruption;
    files::Draft draft(output.file, output.force);
    write(draft.path(), interruption.token());
    draft.publish();
}

}  // namespace memtide::cli
