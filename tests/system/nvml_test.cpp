#include "system/gpu/nvml.hpp"

#include <gmock/gmock.h>

#include "support/errors.hpp"
#include "support/temporary_folder.hpp"

namespace memtide::system {
namespace {

using testing::HasSubstr;

class NvmlTest : public testing::Test {
protected:
    std::vector<GpuReading> read(const std::string& state) {
        setenv("NVML_STAND_IN_STATE", folder.write("state", state).c_str(), 1);
        return Nvml(NVML_STAND_IN).read();
    }

    test::TemporaryFolder folder;
};

TEST_F(NvmlTest, ReadsDevicesAndProcesses) {
    const auto readings = read("process 41 1000\nprocess 42 500\nprocess 43 -1");
    ASSERT_EQ(readings.size(), 1U) << "the device that cannot be opened is left out";
    const GpuReading& reading = readings.front();
    EXPECT_EQ(reading.gpu.name, "Stand-in GPU");
    EXPECT_EQ(reading.gpu.total, Bytes{16 * gib});
    EXPECT_EQ(reading.device.bytes, 1500) << "without what the driver reserves";
    EXPECT_EQ(reading.device.utilisation, 75);
    EXPECT_EQ(reading.processes->at({41}).bytes, 1000) << "once, although it is in two lists";
    EXPECT_EQ(reading.processes->at({41}).utilisation, 60);
    EXPECT_EQ(reading.processes->at({42}).utilisation, 0);
    EXPECT_EQ(reading.processes->at({43}).bytes, std::nullopt);
}

TEST_F(NvmlTest, FallsBackToTheOldestCallsAndGrowsItsList) {
    std::string state = "old\n";
    for (int pid = 1; pid <= 300; ++pid) {
        state += "process " + std::to_string(pid) + " " + std::to_string(pid * 10) + "\n";
    }
    const GpuReading reading = read(state).at(0);
    EXPECT_EQ(reading.device.bytes, 300 * mib + 451'500);
    ASSERT_EQ(reading.processes->size(), 300U);
    EXPECT_EQ(reading.processes->at({300}).bytes, 3000);
}

TEST_F(NvmlTest, MigInstancesTakeTheirParentsPlace) {
    const auto readings = read("mig");
    ASSERT_EQ(readings.size(), 2U);
    EXPECT_EQ(readings[1].gpu.name, "Stand-in half B");
    EXPECT_EQ(readings[1].device.utilisation, std::nullopt);
}

TEST_F(NvmlTest, SaysWhyThereIsNoGpu) {
    EXPECT_THAT(test::error_of([] { Nvml("libmemtide-no-such-library.so").read(); }), HasSubstr("NVIDIA driver"));
    EXPECT_THAT(test::error_of([&] { read("init 9"); }), HasSubstr("not loaded"));
    EXPECT_THAT(test::error_of([&] { read("init 18"); }), HasSubstr("differ in version"));
}

}  // namespace
}  // namespace memtide::system
