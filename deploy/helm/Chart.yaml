apiVersion: v2
name: postroom
description: A mass-mailing campaign engine on PostgreSQL
version: 0.1.0
appVersion: 0.1.0
