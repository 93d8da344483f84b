"""The API's functions on data as the methods of one object."""

from . import _args, dictionary, filter, graph, lake, read, sql  # noqa: A004
from ._args import StrPath
from ._args.options import ReadOptions
from ._storage import StorageOptions, scoped
from ._targets import TargetLike
from ._writers import LakeWriters


class MatrixEngine(filter._Methods, read._Methods, LakeWriters):
    """The functions on data as methods, with its own thresholds for the built-in rules.

    Those rules apply in ``process_batch`` and ``process_file``, and in ``preview_sample``
    and the lake writers unless they are given ``rules``.
    """

    slice_rows = staticmethod(read.slice_rows)
    profile = staticmethod(read.profile)
    slice_cols = staticmethod(read.slice_cols)

    filter_matrix = staticmethod(filter.filter_matrix)
    filter_table = staticmethod(filter.filter_table)
    filter_batches = staticmethod(filter.filter_batches)
    filter_files_parallel = staticmethod(filter.filter_files_parallel)
    validate = staticmethod(filter.validate)
    explain = staticmethod(filter.explain)

    create_map = staticmethod(lake.create_map)
    doctor = staticmethod(lake.doctor)
    locate_row = staticmethod(lake.locate_row)
    load_map = staticmethod(lake.load_map)
    ingest = staticmethod(lake.ingest)
    split_file = staticmethod(lake.split_file)

    execute_sql = staticmethod(sql.execute_sql)
    execute_sql_stream = staticmethod(sql.execute_sql_stream)

    generate_er_graph = staticmethod(graph.generate_er_graph)
    generate_er_graph_py = staticmethod(graph.generate_er_graph)

    @scoped
    def export_data_dictionary_md(
        self,
        target_path: TargetLike,
        output_path: StrPath,
        *,
        by_table: bool = False,
        read_options: ReadOptions | None = None,
        storage_options: StorageOptions | None = None,
    ) -> str:
        """Write a target's data dictionary as ``br.dictionary`` does, and return its path."""
        dictionary.export_data_dictionary_md(
            target_path, output_path, by_table=by_table, read_options=read_options
        )
        return _args.path("output_path", output_path)

    def __repr__(self) -> str:
        thresholds = ", ".join(f"{name}={value}" for name, value in self._thresholds.items())
        return f"MatrixEngine({thresholds})"
