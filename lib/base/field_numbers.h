/*
 * The fields of TensorFlow's messages that more than one file reads or writes on the wire. A
 * message that one file has to itself is numbered there.
 */
#pragma once

/* ---- Event */

enum {
    PB_EVENT_WALL_TIME = 1,
    PB_EVENT_STEP = 2,
    PB_EVENT_GRAPH_DEF = 4,
    PB_EVENT_SUMMARY = 5,
    PB_EVENT_LOG = 6,
    PB_EVENT_TAGGED_RUN = 8,
};
enum { PB_LOG_TEXT = 2 };
enum { PB_TAGGED_TAG = 1, PB_TAGGED_RUN = 2 };
enum { PB_SUMMARY_VALUE = 1 };
enum {
    PB_VALUE_TAG = 1,
    PB_VALUE_SIMPLE = 2,
    PB_VALUE_NODE_NAME = 7,
    PB_VALUE_TENSOR = 8,
    PB_VALUE_METADATA = 9,
};
enum { PB_METADATA_PLUGIN = 1 };
enum { PB_PLUGIN_NAME = 1, PB_PLUGIN_CONTENT = 2 };

/* ---- TensorProto */

enum { PB_TENSOR_DTYPE = 1, PB_TENSOR_SHAPE = 2, PB_TENSOR_CONTENT = 4, PB_TENSOR_STRINGS = 8 };
enum { PB_SHAPE_DIM = 2 };
enum { PB_DIM_SIZE = 1 };
enum { PB_HANDLE_DEVICE = 1, PB_HANDLE_CONTAINER = 2, PB_HANDLE_NAME = 3, PB_HANDLE_TYPE = 5 };
enum { PB_VARIANT_TYPE = 1, PB_VARIANT_TENSOR = 3 };

/* ---- GraphDef */

enum { PB_GRAPH_NODE = 1, PB_GRAPH_LIBRARY = 2, PB_GRAPH_VERSIONS = 4 };
enum { PB_NODE_NAME = 1, PB_NODE_OP = 2, PB_NODE_INPUT = 3, PB_NODE_DEVICE = 4, PB_NODE_ATTR = 5 };
enum { PB_MAP_KEY = 1, PB_MAP_VALUE = 2 };
enum { PB_ATTR_TEXT = 2, PB_ATTR_BOOL = 5 };

/* ---- RunMetadata */

enum { PB_RUN_STEP_STATS = 1, PB_RUN_PARTITION = 3, PB_RUN_FUNCTION_GRAPHS = 4 };
enum { PB_FUNCTION_GRAPHS_PARTITION = 1 };
enum { PB_STEP_DEVICE = 1 };
enum { PB_DEVICE_NAME = 1, PB_DEVICE_RECORD = 2 };
enum {
    PB_RECORD_NODE = 1,
    PB_RECORD_START = 2,
    PB_RECORD_OP_END = 4,
    PB_RECORD_END = 5,
    PB_RECORD_ALLOCATOR_USE = 6,
    PB_RECORD_OUTPUT = 7,
    PB_RECORD_LABEL = 8,
    PB_RECORD_SCHEDULED = 9,
    PB_RECORD_MEMORY = 12,
    PB_RECORD_START_NS = 13,
    PB_RECORD_OP_END_NS = 15,
    PB_RECORD_END_NS = 16,
    PB_RECORD_SCHEDULED_NS = 17,
};
enum { PB_USE_ALLOCATOR = 1, PB_USE_TOTAL = 2, PB_USE_PEAK = 3, PB_USE_LIVE = 4, PB_USE_ALL = 5 };
enum { PB_MEMORY_TEMPORARY = 1, PB_MEMORY_PERSISTENT = 3 };
enum { PB_OUTPUT_SLOT = 1, PB_OUTPUT_DESCRIPTION = 3 };
/* A description has its dtype and shape where a TensorProto does. */
enum { PB_DESCRIPTION_ALLOCATION = 4 };
enum {
    PB_ALLOCATION_REQUESTED = 1,
    PB_ALLOCATION_ALLOCATED = 2,
    PB_ALLOCATION_ALLOCATOR = 3,
    PB_ALLOCATION_ID = 4,
};
