# packaging/build-packages defines our_version, glibc and tree.
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio
%global _buildhost localhost

Name: alloy-host
Version: %{our_version}
Release: 1
Summary: Installer, linter and formatter for Grafana Alloy
License: MIT OR Apache-2.0
AutoReqProv: no
Requires: libc.so.6(GLIBC_%{glibc})(64bit), libgcc_s.so.1()(64bit)
Recommends: ca-certificates

%description
alloy-host puts Grafana Alloy on a host, keeps it right and takes it off
again, and lints and formats its configs.

This package holds only the tool. Installing or removing it starts, stops and
removes no Alloy.

%install
cp -a %{tree}/usr %{buildroot}
mv %{buildroot}/usr/share/zsh/vendor-completions %{buildroot}/usr/share/zsh/site-functions

%files
%defattr(-, root, root)
/usr/bin/alloy-host
/usr/share/alloy-host
/usr/share/bash-completion/completions/alloy-host
/usr/share/fish/vendor_completions.d/alloy-host.fish
/usr/share/zsh/site-functions/_alloy-host
%dir /usr/share/doc/alloy-host
%license /usr/share/doc/alloy-host/copyright
%doc /usr/share/man/man1/alloy-host.1.gz
