#pragma once

#include <QComboBox>

#include "analysis/queries/scope.hpp"

namespace memtide::ui {

/// The host or a GPU. It is hidden while there is only one.
class DeviceChoice : public QComboBox {
public:
    DeviceChoice();

    void show_devices(const std::vector<Device>& devices, Device current);
    Device device_at(int index) const { return devices_.at(static_cast<std::size_t>(index)); }

private:
    std::vector<Device> devices_;
};

}  // namespace memtide::ui
