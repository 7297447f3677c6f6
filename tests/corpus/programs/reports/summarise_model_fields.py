"""open_dataset caches each variable that is read, so a loop over the variables ends with the whole file in memory.
https://github.com/pydata/xarray/issues/2186"""

import sys
import time

import h5py
import xarray as xr
from xarray.core import indexing


class StoredField(xr.backends.BackendArray):
    def __init__(self, dataset):
        self.dataset, self.shape, self.dtype = dataset, dataset.shape, dataset.dtype

    def __getitem__(self, key):
        read = self.dataset.__getitem__
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, read)  # GUILTY


class FieldStore(xr.backends.BackendEntrypoint):
    def open_dataset(self, filename_or_obj, *, drop_variables=None):
        store = h5py.File(filename_or_obj)
        lazy = {name: indexing.LazilyIndexedArray(StoredField(store[name])) for name in store}
        return xr.Dataset({name: xr.Variable(("y", "x"), field) for name, field in lazy.items()})


with h5py.File("fields.h5", "w") as output:
    for number in range(100):
        output.create_dataset(f"field_{number}", (500, 700), "f4", fillvalue=number + 0.5)
fields = xr.open_dataset("fields.h5", engine=FieldStore, cache="--fixed" not in sys.argv)
for name in fields.data_vars:
    values = fields[name].values  # GUILTY
    print(name, values.max(), flush=True)
    time.sleep(0.1)
