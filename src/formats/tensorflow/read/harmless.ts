/**
 * The attributes of TensorFlow's ops that no translator has to look at, each with the reason. Any other one is read by
 * its op's translator, or refused. A test holds this list against TensorFlow's registry.
 */

/** In any op, these only repeat the dtype or the number of some of its inputs. */
// biome-ignore format: a list of names
const OF_INPUTS = [
  "Index", "N", "PARAMS_RAGGED_RANK", "RAGGED_RANK", "SrcT", "T", "TI", "T_threshold", "Ta", "Taxis", "Tb", "Tblock_shape",
  "Tcond", "Tcrops", "Tdim", "Tidx", "Tin", "Tindex", "Tindices", "Tk", "Tkey", "Tlabels", "Tlen", "Tmultiples",
  "Tnumsegments", "Tpaddings", "Tparams", "Tperm", "Tsegmentids", "Tshape", "Tshift", "Tval", "Tvalues", "U", "dense_types",
  "num_params", "num_params_biases", "num_params_weights", "num_row_partition_tensors", "shape_type",
];

const CALLS = /^(Stateful)?PartitionedCall$/;
const REGIONS = /^(Stateless)?(If|Case|While)$/;
const VARIABLE_ACCESS = /^(Assign|Resource|Scatter|ReadVariableOp$|IsVariableInitialized$)/;

/** Attributes, and the ops in which they are harmless. */
const OF_SOME_OPS: readonly (readonly [attributes: string, ops: RegExp])[] = [
  // They repeat dtypes, numbers or shapes that the inputs, a function or a stored tensor have already.
  ["dtype", /^(Const|PlaceholderWithDefault|ImageProjectiveTransformV\d|TensorArray\w+V3)$/],
  ["dtype", VARIABLE_ACCESS],
  ["dtypes", /^RestoreV2$/],
  ["element_dtype", /^TensorList/],
  ["index_type", /^Fill$/],
  ["num_split", /^SplitV$/],
  ["num_sparse ragged_split_types ragged_value_types", /^Parse(Single)?Example/],
  ["output_shapes Tout", REGIONS],
  ["shape", /^PlaceholderWithDefault$/],
  ["sparse_types internal_type out_type", /^SparseCross$/],
  ["Tcomplex Treal", /^I?R?FFT/],
  ["Tout", CALLS],
  ["Tout", /^(LookupTable|RandomUniformInt$|(Complex|ComplexAbs|Angle|Real|Imag)$)/],
  ["Tsplits OUTPUT_RAGGED_RANK", /^(Ragged(Gather|TensorToSparse)|StringNGrams|UnicodeEncode)$/],

  // They turn a bad input into an error, and leave the answers to good ones alone.
  ["clear_after_read identical_element_shapes", /^TensorArrayV3$/],
  ["num_elements", /^TensorListStack$/],
  ["validate_indices", /^(Gather|ResourceGather|SparseToDense)$/],
  ["validate_shape", /^Assign/],

  // They say where or how fast an op runs.
  ["allowed_devices", /^VarHandleOp$/],
  ["config config_proto executor_type", CALLS],
  ["initial_num_buckets max_load_factor", /^MutableDenseHashTable/],
  ["parallel_iterations", REGIONS],
  ["use_cudnn_on_gpu", /^Conv2D/],
  ["use_locking", VARIABLE_ACCESS],

  // They are about gradients or training.
  ["grad_a grad_b grad_x grad_y", /^(Batch)?MatMul/],
  ["sparse_gradient", /^SparseSegment/],
  ["seed seed2", /^CudnnRNN/],
  // The order of the parameters is the same in one direction as in two.
  ["direction dropout", /^CudnnRNNCanonicalToParams/],

  // They are names and messages for people.
  ["debug_name", /^VarHandleOp$/],
  ["tensor_array_name", /^TensorArrayV3$/],
  ["message summarize first_n end output_stream", /^(Assert|CheckNumerics(V2)?|PreventGradient|Print(V2)?)$/],

  // They allow any of several results, and the one that is translated is among them.
  ["init", /^Empty$/],
  ["sorted", /^TopKV2$/],
  // A table without a shared name belongs to its node either way.
  ["use_node_name_sharing", /HashTable/],
];

const ofInputs = new Set(OF_INPUTS);
const opsByAttribute = new Map<string, RegExp[]>();
for (const [attributes, ops] of OF_SOME_OPS) {
  for (const name of attributes.split(" ")) opsByAttribute.set(name, [...(opsByAttribute.get(name) ?? []), ops]);
}

/** Attributes that start with `_` are the notes of TensorFlow's own passes. */
export function isHarmless(op: string, attribute: string): boolean {
  if (attribute.startsWith("_") || ofInputs.has(attribute)) return true;
  return opsByAttribute.get(attribute)?.some((ops) => ops.test(op)) ?? false;
}
