# The layout of Alloy's .rpm, and scripts with the effects of its own.
# tests/hosts/testhosts/rpm.py defines alloy_version and tree.
%global __os_install_post %{nil}
%global __spec_install_post %{nil}
%global _build_id_links none
%global _binary_payload w1.zstdio

Name: alloy
Version: %{alloy_version}
Release: 1
Summary: Grafana Alloy or its stand-in, for test hosts only
License: Apache-2.0
AutoReqProv: no

%description
The files of a .deb of the tests, as an .rpm.

%install
cp -a %{tree}/etc %{tree}/usr %{buildroot}
mv %{buildroot}/etc/default %{buildroot}/etc/sysconfig
sed -i s,/etc/default/,/etc/sysconfig/, %{buildroot}/usr/lib/systemd/system/alloy.service

%post
set -e
if [ "$1" = 1 ]; then
    getent group alloy >/dev/null || groupadd --system alloy
    getent passwd alloy >/dev/null ||
        useradd --system --gid alloy --home-dir /var/lib/alloy --shell /sbin/nologin alloy
    install -d -o alloy -g alloy -m 770 /var/lib/alloy /var/lib/alloy/data
    chown root:alloy /etc/alloy
    chmod 770 /etc/alloy
else
    systemctl daemon-reload
    systemctl restart alloy
fi
usermod --append --groups adm,systemd-journal alloy

%preun
[ "$1" != 0 ] || systemctl stop alloy.service || true

%files
%defattr(-, root, root)
/usr/bin/alloy
/usr/lib/systemd/system/alloy.service
%config(noreplace) /etc/alloy/config.alloy
%config(noreplace) /etc/sysconfig/alloy
