/* The functions that a profile shows at each launch, placed side by side. A framework runs so much code between two
 * launches that each page of ours misses the TLB. A name that matches nothing does no harm. */
SECTIONS
{
    .text.launch : ALIGN(4096)
    {
        /* Every launch. */
        *(.text.cuLaunchKernel .text.cuLaunchKernelEx .text.gs_checking .text.gs_sender_settings .text.gs_launch_checked
          .text.gs_faults_drain .text.gs_shared_maps_grow .text.gs_objects_crowd_maps .text.gs_context_at .text.lead_of
          .text.gs_modules_find_function .text.gs_memo_get .text.gs_select_launch .text.verdict_on
          .text.gs_context_current .text.gs_context_find .text.is_in_context .text.gs_kernel_lock .text.gs_lock_to_read
          .text.gs_unlock .text.gs_kernel_read_original .text.gs_kernel_usual_twin .text.entry_for
          .text.gs_is_same_variant .text.gs_kernel_mirror_settings .text.gs_list_parameters
          .text.gs_tensor_maps_find_limits .text.gs_resolve_* .text.add_to_batch .text.resolve_batch .text.twin_of
          .text.gs_visit_read_table_inputs .text.gs_arguments_find_blocks .text.gs_objects_lowest
          .text.gs_argument_find_allocation .text.resolve_tagged .text.gs_is_tagged .text.gs_objects_version
          .text.gs_apply_bias .text.gs_table_words_find_allocations .text.gs_device_heap_candidates
          .text.gs_device_heap_is_followed .text.prove_or_watch .text.gs_kernel_unlock .text.gs_kernel_note_launch
          .text.begin_if_waiter .text.gs_context_begin_launch .text.call_plain .text.call_extended
          .text.gs_context_end_launch .text.gs_waiter_end .text.gs_count_launch .text.gs_stats_count
          .text.gs_launch_await_if_asked .text.gs_guard_after_launch .text.launches_block .text.gs_outcome_of
          .text.gs_is_api_failure_to_send .text.gs_stream_may_be_joined)
        /* Proved launches. */
        *(.text.gs_proofs_consult .text.gs_read_launch_numbers .text.gs_recall .text.gs_verdict_covers
          .text.gs_check_once_consult .text.consult .text.gs_launch_key_words .text.gs_launch_key_fill
          .text.gs_clean_launches_recall .text.gs_faults_are_absent .text.gs_note_machine_code_launch
          .text.gs_stats_count_machine_code .text.gs_send_gap_once)
        /* Those of kernels with assertions. */
        *(.text.gs_variants_without_checks .text.gs_kernel_loaded_twin .text.gs_kernel_is_compact
          .text.gs_stack_is_needed .text.exceeds_limits .text.gs_variants_also_fits .text.fits .text.leaves_room
          .text.gs_plan_fill_block)
        /* A pool's blocks. */
        *(.text._ZN3c1027reportMemoryUsageToProfiler* .text.allocate .text.gs_suballocations_add
          .text.gs_suballocations_trim .text.gs_suballocations_free .text.gs_suballocations_narrow .text.holder_of
          .text.gs_objects_may_hold .text.gs_ranges_at_or_below .text.gs_ranges_overlapping .text.gs_last_launch_serial
          .text.gs_stack_capture_briefly .text.gs_python_stack_capture .text.capture_native .text.find_trail
          .text.gs_map_get .text.gs_python_own_stack .text.add .text.note_change .text.unlock_after_change
          .text.remember* .text.mark_freed* .text.locate .text.insert .text.discard .text.gs_ranges_insert
          .text.gs_ranges_remove .text.at_or_below .text.gs_torch_find .text.can_be_trusted .text.gs_objects_find
          .text.gs_scans_drain .text.gs_launch_key_hash .text.gs_count_machine_code_launch
          .text._ZN2at15sequence_number* .text._ZN5torch8autograd6Engine* .text.gs_has_begun_checking
          .text.gs_python_origin .text.gs_suballocations_know_this_thread .text.gs_check_range* .text.gs_loose_inputs
          .text.find_alpha)
        /* A pool's blocks, in a program with several streams. */
        *(.text.gs_order_enqueue .text.open_stream .text.gs_stream_order_of .text.gs_known_stream_order
          .text.context_named .text.gs_join_clock .text.gs_order_now .text.gs_watch_choose .text.gs_watch_is_kept
          .text.observe .text.gs_uses_note_launch .text.gs_pool_races_note_launch .text.note_input .text.add_work
          .text.note_use .text.gs_suballocations_find .text.gs_block_uses_add .text.history_at .text.take_over
          .text.add_rivals_in .text.keep .text.gs_observe_freed_block .text.gs_block_uses_note_free
          .text.gs_captured_blocks_note_free)
        /* Guarded launches. */
        *(.text.cuKernelGetFunction .text.cuFuncGetAttribute .text.gs_kernel_preload .text.gs_kernels_load_ahead
          .text.is_queue_of .text.gs_guard_prepare .text.guard_of .text.gs_guard_describe .text.gs_signature_of
          .text.gs_zones_note_arguments .text.gs_waiter_of_kernel .text.gs_launch_begin_waiter .text.gs_waiter_begin
          .text.gs_guard_before_launch .text.gs_stream_histories_* .text.gs_kernels_note_unread
          .text.gs_pace_wants_check .text.gs_guard_note_launch .text.gs_stream_history_add .text.gs_process_watch_faults
          .text.note_skip .text.gs_sources_note_original .text.gs_vendor_launches_note .text.gs_library_call_of_launch
          .text.gs_library_call_number)
        /* Matrix products, checked by their arguments. */
        *(.text.enter_from_stub .text.gs_library_call_* .text.gs_count_library_call .text.gs_call_touch*
          .text.gs_footprint_of .text.judge .text.find_block .text.gs_suballocations_find_any .text.gs_call_read_scalar
          .text.gs_call_uses_operand .text.gs_scalar_type_of .text.gs_data_type_bits .text.gs_blas_gemm .text.multiply
          .text.gs_blas_open .text.gs_blas_factor .text.gs_blas_type_of .text.gs_blas_uses .text.gs_blas_matrix
          .text.read_operand .text.touch .text.gs_blas_set_workspace .text.matmul .text.layout_at .text.read_factor*
          .text.touch_matrix)
        /* Convolutions. */
        *(.text.gs_handle_* .text.set_attribute .text.execute .text.gs_graph_operand_find)
    }
}
INSERT BEFORE .text;
