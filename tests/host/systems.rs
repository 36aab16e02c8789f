//! The lifecycle tests again, on the other kinds of host.

macro_rules! again_on {
    ($system:ident: $($file:ident::$test:ident,)*) => {$(
        #[test]
        #[ignore = "needs root and other systems: run scripts/test --part systems"]
        fn $test() {
            crate::support::System::$system.select();
            crate::$file::$test();
        }
    )*};
}

mod debian_13 {
    again_on! { Debian13:
        install::it_installs_then_changes_nothing_then_gives_the_host_back,
        install::a_config_change_reloads_and_a_unit_change_restarts,
        install::upgrades_and_downgrades_restart_once_and_put_loosened_modes_back,
        install::it_comes_back_after_a_power_cut,
        rollback::a_bad_first_install_leaves_nothing,
        adoption::adopt_saves_a_foreign_alloy_and_teardown_puts_it_back,
        adoption::the_old_roles_host_is_adopted_in_place,
        sandbox::the_unit_is_tight_and_still_lets_the_collectors_and_the_journal_see,
        secret::a_new_secret_restarts_what_reads_it_and_a_comment_nothing,
    }
}

mod rpm {
    again_on! { Rpm:
        install::it_installs_then_changes_nothing_then_gives_the_host_back,
        install::upgrades_and_downgrades_restart_once_and_put_loosened_modes_back,
        adoption::adopt_saves_a_foreign_alloy_and_teardown_puts_it_back,
        install::changed_paths_and_account_leave_nothing_orphaned,
        faults::a_killed_install_is_torn_down,
        faults::a_killed_upgrade_is_finished,
        faults::a_killed_teardown_is_installed_again,
        faults::a_failed_upgrade_is_undone,
    }
}
