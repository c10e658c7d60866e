"""Write the LLVM for variables, array indexing and `range` loops directly.

numba puts each variable, array and iterator in a stack slot, and reads it back a field at a time.
LLVM removes all that, but most of a compilation goes into writing, printing and parsing it. The
code here means the same as numba's, to which everything else is left.
"""

from collections import Counter
from typing import Any

from llvmlite import ir as llvm
from numba.core import cgutils, ir, lowering, types
from numba.core.analysis import compute_cfg_from_blocks
from numba.cpython.slicing import fix_index
from numba.np.arrayobj import fix_integer_index, load_item, store_item

_INDEX = llvm.IntType(64)
_ZERO, _ONE = _INDEX(0), _INDEX(1)

# The fields of an array, in numba's order.
_MEMINFO, _PARENT, _N_ITEMS, _ITEMSIZE, _DATA, _SHAPE, _STRIDES = range(7)


class Lowering(lowering.Lower):
    """For functions without reference counting, whose IR is SSA but for the stripped phis."""

    def init(self) -> None:
        assignments = (own for block in self.blocks.values() for own in block.find_insts(ir.Assign))
        self._n_assignments = Counter(own.target.name for own in assignments)
        self._values: dict[str, Any] = {}

    def lower_function_body(self) -> Any:
        """Go through the blocks in an order that meets a variable's assignment before its uses."""
        for label in self.blocks:
            self.blkmap[label] = self.function.append_basic_block(f"B{label}")
        self.pre_lower()
        entry = self.builder.basic_block
        for label in compute_cfg_from_blocks(self.func_ir.blocks).topo_order():
            self.builder.position_at_end(self.blkmap[label])
            for statement in self.blocks[label].body:
                self.loc = statement.loc
                if isinstance(statement, ir.Assign):
                    name = statement.target.name
                    self.storevar(self.lower_assign(self.typeof(name), statement), name)
                else:
                    self.lower_inst(statement)
        return entry

    def storevar(self, value: Any, name: str, argidx: Any = None) -> None:
        if self._n_assignments[name] == 1:
            self._values[name] = value
        else:
            self.builder.store(value, self.getvar(name))

    def loadvar(self, name: str) -> Any:
        if self._n_assignments[name] == 1:
            return self._values[name]
        return self.builder.load(self.getvar(name))

    def getvar(self, name: str) -> Any:
        if name not in self.varmap:
            kind = self.context.get_value_type(self.typeof(name))
            self.varmap[name] = cgutils.alloca_once(self.builder, kind)
        return self.varmap[name]

    def _field(self, aggregate: Any, index: int) -> Any:
        """A field, without an instruction if the aggregate was put together in this function."""
        source = aggregate
        while isinstance(source, llvm.InsertValue) and len(source.indices) == 1:
            if source.indices[0] == index:
                return source.value
            source = source.aggregate
        return self.builder.extract_value(aggregate, index)

    def _fields(self, aggregate: Any, count: int) -> list[Any]:
        return [self._field(aggregate, index) for index in range(count)]

    # Indexing.

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        kind, index_kind = signature.args
        if not _is_plain(kind, index_kind):
            return super().lower_getitem(resty, expr, value, index, signature)
        array, result = self._cast_var(value, kind), signature.return_type
        pointer, shape, strides = self._locate(array, kind, index, index_kind)
        if shape:
            item = self._view(array, result, pointer, shape, strides)
        else:
            item = load_item(self.context, self.builder, kind, pointer)
        return self.context.cast(self.builder, item, result, resty)

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        kind, index_kind, value_kind = signature.args
        if not _is_plain(kind, index_kind) or _integers(index_kind) != kind.ndim:
            return super().lower_setitem(target, index, value, signature)
        pointer, _, _ = self._locate(self._cast_var(target, kind), kind, index, index_kind)
        item = self.context.cast(
            self.builder, self._cast_var(value, value_kind), value_kind, kind.dtype
        )
        return store_item(self.context, self.builder, kind, item, pointer)

    def _locate(self, array: Any, kind: Any, index: Any, index_kind: Any) -> tuple[Any, Any, Any]:
        """The address of an index's first item, and the shape and strides of what it selects."""
        context, builder = self.context, self.builder
        indices, kinds = [self._cast_var(index, index_kind)], _members(index_kind)
        if isinstance(index_kind, types.BaseTuple):
            indices = self._fields(indices[0], len(kinds))
        is_item = _integers(index_kind) == kind.ndim
        shape, strides = self._fields(self._field(array, _SHAPE), kind.ndim), []
        if kind.layout == "A" or not is_item:
            strides = self._fields(self._field(array, _STRIDES), kind.ndim)
        firsts, sizes = [_ZERO] * kind.ndim, dict(enumerate(shape))
        for axis, (own, own_kind) in enumerate(zip(indices, kinds, strict=True)):
            if isinstance(own_kind, types.SliceType):
                firsts[axis], sizes[axis] = self._span(own, shape[axis])
                continue
            firsts[axis] = fix_integer_index(context, builder, own_kind, own, sizes.pop(axis))
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, firsts[axis], shape[axis], axis)
        data = self._field(array, _DATA)
        if kind.ndim == 1 and kind.layout != "A":
            pointer = builder.gep(data, firsts)
        else:
            pointer = cgutils.get_item_pointer2(
                context, builder, data, shape, strides, kind.layout, firsts
            )
        return pointer, list(sizes.values()), [strides[axis] for axis in sizes]

    def _span(self, bounds: Any, size: Any) -> tuple[Any, Any]:
        """Where a slice without a step starts, and its length."""
        builder = self.builder

        def clamped(bound: Any) -> Any:
            bound = fix_index(builder, bound, size)
            within = builder.select(builder.icmp_signed("<", bound, _ZERO), _ZERO, bound)
            return builder.select(builder.icmp_signed(">=", bound, size), size, within)

        start, stop = map(clamped, self._fields(bounds, 2))
        return start, self._distance(start, stop)

    def _distance(self, start: Any, stop: Any) -> Any:
        length = self.builder.sub(stop, start)
        return self.builder.select(self.builder.icmp_signed(">", length, _ZERO), length, _ZERO)

    def _view(self, array: Any, kind: Any, data: Any, shape: Any, strides: Any) -> Any:
        builder, n_items = self.builder, shape[0]
        for size in shape[1:]:
            n_items = builder.mul(n_items, size, flags=["nsw"])
        view = self.context.get_value_type(kind)(None)
        fields = {
            _MEMINFO: self._field(array, _MEMINFO),
            _PARENT: self._field(array, _PARENT),
            _N_ITEMS: n_items,
            _ITEMSIZE: self._field(array, _ITEMSIZE),
            _DATA: data,
            _SHAPE: cgutils.pack_array(builder, shape),
            _STRIDES: cgutils.pack_array(builder, strides),
        }
        for place, value in fields.items():
            view = builder.insert_value(view, value, place)
        return view

    # Expressions.

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if expr.op == "call":
            result = self._call(resty, expr)
        elif expr.op in ("getiter", "iternext"):
            result = self._iterate(expr)
        elif expr.op in ("pair_first", "pair_second"):
            result = self._field(self.loadvar(expr.value.name), int(expr.op == "pair_second"))
        elif expr.op == "static_getitem" and (signature := self.fndesc.calltypes.get(expr)):
            result = self.lower_getitem(resty, expr, expr.value, expr.index_var, signature)
        else:
            result = None
        return super().lower_expr(resty, expr) if result is None else result

    def _call(self, resty: Any, expr: Any) -> Any:
        """`len` of an array, and `range` and `slice` without a step; None for other calls."""
        function = getattr(self.typeof(expr.func.name), "typing_key", None)
        signature, builder = self.fndesc.calltypes[expr], self.builder
        if expr.vararg or resty != signature.return_type:
            return None
        if function is len and isinstance(signature.args[0], types.Array):
            return self._field(
                self._field(self._cast_var(expr.args[0], signature.args[0]), _SHAPE), 0
            )
        if function is range and resty == types.range_state64_type and len(expr.args) < 3:
            bounds = [_ZERO, *(self._cast_var(bound, types.int64) for bound in expr.args)][-2:]
        elif function is slice and len(expr.args) == 2:
            bounds = [
                default if kind == types.none else self._cast_var(bound, kind)
                for bound, kind, default in zip(
                    expr.args, signature.args, (_ZERO, _INDEX(2**63 - 1)), strict=True
                )
            ]
        else:
            return None
        return cgutils.pack_struct(builder, [*bounds, _ONE])

    def _iterate(self, expr: Any) -> Any:
        """Start or advance the iterator of a range; None for other iterators."""
        builder, kind = self.builder, self.typeof(expr.value.name)
        if kind == types.range_state64_type:
            start, stop, step = self._fields(self.loadvar(expr.value.name), 3)
            if step is not _ONE:
                return None
            cursor = cgutils.alloca_once_value(builder, start)
            count = cgutils.alloca_once_value(builder, self._distance(start, stop))
            return cgutils.pack_struct(builder, [cursor, stop, step, count])
        if kind == types.range_iter64_type and expr.op == "iternext":
            cursor, _, step, count = self._fields(self.loadvar(expr.value.name), 4)
            value, n_left = builder.load(cursor), builder.load(count)
            is_valid = builder.icmp_signed(">", n_left, _ZERO)
            with builder.if_then(is_valid):
                builder.store(builder.sub(n_left, _ONE, flags=["nsw"]), count)
                builder.store(builder.add(value, step), cursor)
            return cgutils.pack_struct(builder, [value, is_valid])
        return None

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """numba first tries three forms with constant operands, which these never have."""
        typing, signature = self.context.typing_context, self.fndesc.calltypes[expr]
        operands = tuple(map(self._cast_var, (expr.lhs, expr.rhs), signature.args))
        function = typing.resolve_value_type(op)
        resolved = function.get_call_type(typing, signature.args, {})
        result = self.context.get_function(function, resolved)(self.builder, operands)
        return self.context.cast(self.builder, result, signature.return_type, resty)


def _members(index_kind: Any) -> tuple[Any, ...]:
    is_tuple: bool = isinstance(index_kind, types.BaseTuple)
    return tuple(index_kind) if is_tuple else (index_kind,)


def _integers(index_kind: Any) -> int:
    return sum(isinstance(member, types.Integer) for member in _members(index_kind))


def _is_plain(kind: Any, index_kind: Any) -> bool:
    """Whether an array is indexed only by integers and by slices without a step."""
    return isinstance(kind, types.Array) and all(
        isinstance(member, types.Integer) or types.unliteral(member) == types.slice2_type
        for member in _members(index_kind)
    )
