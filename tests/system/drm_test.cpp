#include "system/gpu/drm.hpp"

#include <gmock/gmock.h>

#include "support/temporary_folder.hpp"

namespace memtide::system {
namespace {

namespace fs = std::filesystem;

class Drm : public testing::Test {
protected:
    void open(int pid, int number, const std::string& target, const std::string& fdinfo = "") const {
        const std::string process = "proc/" + std::to_string(pid);
        root.write(process + "/fdinfo/" + std::to_string(number), "pos:\t0\nflags:\t02100002\n" + fdinfo);
        fs::create_directories(root / (process + "/fd"));
        fs::create_symlink(target, root / (process + "/fd/" + std::to_string(number)));
    }

    static std::string amdgpu(int client, const std::string& memory) {
        return "drm-driver:\tamdgpu\ndrm-pdev:\t0000:c3:00.0\ndrm-client-id:\t" + std::to_string(client) + "\n" +
               memory;
    }

    std::vector<GpuReading> read() { return gpus.read(std::array{Pid{7}, Pid{8}}); }

    test::TemporaryFolder root;
    DrmGpus gpus{root.path()};
};

TEST_F(Drm, CountsEachClientOnceInTheWholeTree) {
    const std::string shared = amdgpu(
        1,
        "drm-memory-vram:\t2048 KiB\ndrm-resident-vram:  2 MiB\ndrm-total-vram:\t9 MiB\ndrm-resident-gtt:\t64 MiB\n");
    open(7, 3, "/dev/dri/renderD128", shared);
    open(7, 4, "/dev/dri/renderD128", shared);
    open(7, 5, "/dev/dri/card0", amdgpu(2, "drm-memory-vram:\t4096\n"));
    open(7, 6, "/tmp/decoy", amdgpu(3, "drm-resident-vram:\t1 MiB\n"));
    open(8, 3, "/dev/dri/renderD128", shared);
    open(8, 4, "/dev/dri/renderD128", amdgpu(4, "drm-resident-vram:\t5 MiB\n"));
    root.write("sys/class/drm/card0/device/uevent", "PCI_SLOT_NAME=0000:00:02.0\n");
    root.write("sys/class/drm/card1/device/uevent", "DRIVER=amdgpu\nPCI_SLOT_NAME=0000:c3:00.0\n");
    root.write("sys/class/drm/card1/device/mem_info_vram_used", "900\n");
    root.write("sys/class/drm/card1/device/mem_info_vram_total", "1000\n");
    const std::vector<GpuReading> readings = read();
    ASSERT_EQ(readings.size(), 1U);
    EXPECT_EQ(readings[0].processes->at(Pid{7}).bytes, 2 * mib + 4096);
    EXPECT_EQ(readings[0].processes->at(Pid{8}).bytes, 5 * mib);
    EXPECT_EQ(readings[0].device.bytes, 900);
    EXPECT_EQ(readings[0].gpu.total, Bytes{1000});

    fs::remove_all(root / "proc");
    EXPECT_TRUE(read().at(0).processes->empty());
}

TEST_F(Drm, TellsIntelsOwnMemoryFromSystemRam) {
    open(7, 3, "/dev/dri/renderD128",
         "drm-driver: i915\ndrm-pdev: 0000:00:02.0\ndrm-client-id: 1\ndrm-resident-system0: 3 MiB\n");
    open(7, 4, "/dev/dri/renderD129",
         "drm-driver: xe\ndrm-pdev: 0000:03:00.0\ndrm-client-id: 1\ndrm-total-cycles-rcs: 99\ndrm-resident-system: 8 "
         "MiB\ndrm-resident-vram0: 1 MiB\ndrm-resident-vram1: 1024 KiB\n");
    open(7, 5, "/dev/dri/renderD130",
         "drm-driver: i915\ndrm-pdev: 0000:04:00.0\ndrm-client-id: 1\ndrm-resident-system0: 8 "
         "MiB\ndrm-resident-local0: 0\n");
    open(7, 6, "/dev/dri/renderD131", "drm-driver: nvidia-drm\ndrm-resident-vram: 1 MiB\n");
    open(7, 7, "/dev/dri/card4", "drm-driver: vkms\n");
    std::vector<std::pair<std::string, std::int64_t>> found;
    for (const GpuReading& reading : read()) {
        found.emplace_back(reading.gpu.name, *reading.processes->at(Pid{7}).bytes);
        EXPECT_FALSE(reading.device.bytes || reading.gpu.total);
    }
    using testing::Pair;
    EXPECT_THAT(found, testing::ElementsAre(Pair("i915 0000:00:02.0, in system RAM", 3 * mib),
                                            Pair("xe 0000:03:00.0", 2 * mib), Pair("i915 0000:04:00.0", 0)));
}

TEST_F(Drm, NeverAddsKfdToFdinfoNorTakesAStrangersPid) {
    root.write("sys/class/kfd/kfd/topology/nodes/0/gpu_id", "0\n");
    root.write("sys/class/kfd/kfd/topology/nodes/1/gpu_id", "45412\n");
    root.write("sys/class/kfd/kfd/topology/nodes/1/properties", "simd_count 440\nlocation_id 49920\ndomain 0\n");
    root.write("sys/class/kfd/kfd/proc/7/vram_45412", "8388608\n");
    root.write("sys/class/kfd/kfd/proc/8/vram_45412", "1\n");
    open(7, 3, "/dev/kfd");
    open(7, 4, "/dev/dri/renderD128", amdgpu(1, "drm-resident-vram:\t6 MiB\n"));
    open(8, 3, "/dev/null");
    const std::vector<GpuReading> readings = read();
    ASSERT_EQ(readings.size(), 1U);
    EXPECT_EQ(readings[0].processes->size(), 1U);
    EXPECT_EQ(readings[0].processes->at(Pid{7}).bytes, 8 * mib);
}

}  // namespace
}  // namespace memtide::system
