//! Fleet Management, access policies, the secret store and their lifecycle.
