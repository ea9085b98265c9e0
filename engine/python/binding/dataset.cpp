// Bindings for Dataset, the prepared data that the workers of a cluster share.

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>

#include "python/binding/bindings.hpp"
#include "python/binding/interruptible.hpp"
#include "python/binding/pickling.hpp"
#include "python/binding/training_inputs.hpp"
#include "weald/shards.hpp"

namespace weald::python {
namespace {

using ByteArray = nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

Dataset prepare_dataset(nb::handle python_inputs, int thread_count) {
  const TrainingInputs inputs(python_inputs);
  std::optional<Dataset> data;
  run_interruptibly([&](const std::stop_token& stop_token) {
    data = inputs.prepare_dataset(thread_count, stop_token);
  });
  inputs.report_diagnostics();
  return data.value();
}

Forest train_forest(const Dataset& data, const Options& options) {
  return train(data, options).forest;
}

nb::object accumulate_oob_votes(const Dataset& data, const Forest& shard, const Options& options,
                                nb::handle votes) {
  const auto buffer = nb::cast<ByteArray>(votes, false);
  std::optional<OutOfBag> oob;
  Postprocessing postprocessing;
  {
    const GilRelease gil_release;
    oob = add_out_of_bag_votes(shard, data, options,
                               std::as_writable_bytes(std::span(buffer.data(), buffer.size())),
                               &postprocessing);
  }
  if (!oob) return nb::none();
  return nb::make_tuple(convert_oob_to_python(data.schema().task, std::move(oob)),
                        std::move(postprocessing));
}

}  // namespace

void bind_dataset(nb::module_& module) {
  // Dask uses a weak reference to find a spilled Dataset that is still alive, instead of loading a
  // second copy.
  nb::class_<Dataset>(module, "Dataset", nb::is_weak_referenceable())
      .def("__init__", &unpickle<Dataset>)
      .def("__reduce_ex__", &pickle<Dataset>)
      .def("__sizeof__", [](const Dataset& data) { return get_memory_size(data); })
      .def_static("prepare", &prepare_dataset)
      .def_static("load", &Dataset::load, GilReleaseGuard())
      .def_prop_ro("schema", &Dataset::schema)
      .def("get_targets", [](const Dataset& data) { return to_numpy_array(data.targets()); })
      .def("get_weights",
           [](const Dataset& data) {
             return to_numpy_array<double>(data.weights(), std::identity());
           })
      .def("train_forest", &train_forest, GilReleaseGuard())
      .def("get_vote_buffer_size", &get_vote_buffer_size)
      .def("add_out_of_bag_votes", &accumulate_oob_votes);
}

}  // namespace weald::python
