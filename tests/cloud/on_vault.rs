//! The tests that hold for each store, again with Vault in place of the directory.

macro_rules! again_on_vault {
    ($($file:ident::$test:ident,)*) => {$(
        #[test]
        #[ignore = "needs Vault: run scripts/test --part vault"]
        fn $test() {
            crate::platform::select_vault();
            crate::$file::$test();
        }
    )*};
}

again_on_vault! {
    credentials::tokens_last_720_hours_rotate_168_early_and_overlap,
    enrolment::revoking_one_host_leaves_the_others,
    failures::applies_at_once_make_each_thing_once,
    kills::a_first_apply,
    kills::a_rotation,
    kills::a_deletion,
    kills::an_enrolment,
    kills::a_revocation,
    lifecycle::the_whole_life_of_a_stack,
    lifecycle::a_retained_request_is_listed_in_that_run_and_every_later_status,
}
