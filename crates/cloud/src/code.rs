//! The codes of `cloud` and `credentials`, each with what `explain` says of it.

use alloy_host_diagnostic::{Diagnostic, code, codes};

impl Code {
    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.name(), message)
    }

    pub fn warning(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::warning(self.name(), message)
    }

    /// Something could not be read, which differs from being read and found wrong.
    pub fn is_unreadable(self) -> bool {
        use Code::*;
        matches!(self, ApiDenied | ApiRefused | ApiUnavailable | FleetFailed | RateLimited)
            || matches!(self, StoreFailed | Unreadable | Usage)
    }

    /// The other stacks can still go ahead.
    pub fn stops_one_stack(self) -> bool {
        matches!(self, Self::ApiRefused | Self::FleetFailed | Self::ForeignPipeline)
    }
}

codes! {
    enum Code;

    // Other commands report these too, and explain them.
    InvalidValue = code::INVALID_VALUE;
    Locked = code::LOCKED;
    MissingKey = code::MISSING_KEY;
    SecretMissing = code::SECRET_MISSING;
    SecretMode = code::SECRET_MODE;
    SecretSyntax = code::SECRET_SYNTAX;
    UnknownKey = code::UNKNOWN_KEY;
    Unreadable = "unreadable";
    Usage = code::USAGE;

    ApiDenied = "api-denied" =>
        "Grafana Cloud does not accept the organisation's token for this call. It needs \
         `stacks:read` and `accesspolicies:read`, `:write` and `:delete`.";
    ApiRefused = "api-refused" =>
        "Grafana Cloud refused a call, or answered in a form that its API does not have. The \
         message holds its words. The other stacks go ahead.";
    ApiUnavailable = "api-unavailable" =>
        "Grafana Cloud or Vault gave no answer, or a server error, six times or for as long as \
         `--max-wait`. What was done stands, and the next run goes on from there.";
    CloudDrift = "cloud-drift" =>
        "A stack is not as its request and profile say: something was changed by hand, a token is \
         due, or a change has not been applied. `cloud plan` shows what differs.";
    CollectorsActive = "collectors-active" =>
        "A stack is being deleted while collectors still report to it. They lose their tokens, \
         and an Alloy that can't register with Fleet does not start. Turn the hosts' flag off \
         first.";
    CredentialsInvalid = "credentials-invalid" =>
        "What the store holds for this host is expired, incomplete, or for another stack. The \
         host keeps the credentials that it has.";
    DeletionArmed = "deletion-armed" =>
        "A stack that is armed for deletion enrolls no new host. Those that are enrolled keep \
         their access.";
    DeletionNotAuthorised = "deletion-not-authorised" =>
        "Deleting needs an entry in the platform file's `deletion_authorisations` with the \
         request's name, uid and profile, both when it is armed and when it is removed. A new \
         request with an old name has a new uid, so an old entry never covers it.";
    DeletionNotReady = "deletion-not-ready" =>
        "An armed request was removed before an `apply` had observed that all of its stack is \
         tracked and current. Nothing is deleted on a guess.";
    DuplicateRequest = "duplicate-request" =>
        "Two requests have one name or one stack, and would undo each other's work.";
    EnrolmentRefused = "enrolment-refused" =>
        "A host can be enrolled once, and only for a request that has been applied. Only a host \
         that is enrolled can be revoked.";
    EnrolmentRejected = "enrolment-rejected" =>
        "This host's way into the secret store no longer works. It keeps its tokens until they \
         expire. Enroll it anew with `cloud enroll`.";
    FleetFailed = "fleet-failed" =>
        "One stack's Fleet Management could not be read or written. Its tokens still rotate, and \
         the other stacks go ahead.";
    ForeignPipeline = "foreign-pipeline" =>
        "Fleet has a pipeline with a name that the profile uses, and we did not make it. A sync \
         overwrites by name, so none is made.";
    ForeignPolicy = "foreign-policy" =>
        "An access policy has the name that we would use, but neither our mark nor an id that we \
         recorded. It is never changed or deleted.";
    ImmutableKey = "immutable-key" =>
        "A request's name, stack and profile are fixed once it is applied, since an authorisation \
         to delete names them. So are the platform's name and organisation, which mark what it \
         owns.";
    PolicyInactive = "policy-inactive" =>
        "Someone deactivated an access policy of ours, perhaps to stop a leak, so `apply` leaves \
         it inactive. Its tokens are refused meanwhile.";
    RateLimited = "rate-limited" =>
        "The next call would have to wait longer than `--max-wait`. Grafana Cloud allows 600 \
         requests for access policies an hour, and a new stack takes three. Run again later, and \
         it goes on where it stopped.";
    RecordMissing = "record-missing" =>
        "The store was lost, or is another than before, as on a CI runner with a directory store. \
         Policies, tokens and pipelines are found again by their marks, and the request gets a \
         new uid. Enrolments are not.";
    RequestHasPipeline = "request-has-pipeline" =>
        "A request selects a profile and gives values. Pipeline text, matchers and rules belong \
         in the platform file, where the platform team reviews them.";
    Retained = "retained" =>
        "One change deletes nothing. What a removed request made stays, and so does a pipeline \
         that left its profile while it was enabled. `cloud status` lists it for as long as it is \
         recorded.";
    StackArchived = "stack-archived" =>
        "An archived stack may be restored, so it is neither kept current nor taken as deleted: \
         its tokens don't rotate, and its deletion waits. The other stacks go ahead, but a new \
         request for it is refused.";
    StoreFailed = "store-failed" =>
        "The secret store can't be read or written, or holds a record that is damaged or from a \
         newer version. No run goes on without its records.";
    TokenExpired = "token-expired" =>
        "This host's token has expired, so its telemetry is refused, and with `fleet_url` Alloy \
         would not start again.";
    TokenExpiring = "token-expiring" =>
        "Tokens last 720 h and are replaced 168 h early. Either `cloud apply` has not run since \
         then, or this host has not pulled the new token.";
    TokenInFile = "token-in-file" =>
        "The platform file and the requests are reviewed and kept in Git, so they never hold a \
         token.";
    UnknownProfile = "unknown-profile" =>
        "A request selects one of the profiles in the platform file.";
    UnknownStack = "unknown-stack" =>
        "A request names an existing stack of the organisation by its slug. Stacks are neither \
         created nor deleted.";
    Untracked = "untracked" =>
        "Something that we did not make lies among our things, such as a token under our policy. \
         It is never deleted, and since it would go with the policy, its stack is not deleted \
         either.";
    WrongDirectory = "wrong-directory" =>
        "A request that is not in the directory counts as removed, so a directory that looks \
         mistyped is refused: one with none of the recorded requests, or with a file that is no \
         request. A file `.platform` with the platform's name vouches for one whose last request \
         is gone.";
}
