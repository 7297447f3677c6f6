#include "ui/widgets/device_choice.hpp"

#include "ui/widgets/parts.hpp"

namespace memtide::ui {

DeviceChoice::DeviceChoice() {
    name_widget(*this, "Device");
    setSizeAdjustPolicy(AdjustToContents);
    hide();
}

void DeviceChoice::show_devices(const std::vector<Device>& devices, Device current) {
    // A live capture is read anew each second, which must not close the open list.
    if (std::exchange(devices_, devices) != devices) {
        clear();
        for (const Device device : devices) {
            addItem(!device.is_gpu       ? "Host"
                    : device.gpu         ? QString("GPU %1").arg(device.gpu.value - 1)
                    : devices.back().gpu ? "All GPUs"
                                         : "GPU");
        }
    }
    setCurrentIndex(static_cast<int>(std::ranges::find(devices, current) - devices.begin()));
    setVisible(devices.size() > 1);
}

}  // namespace memtide::ui
