<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ url }}</id>
  <title>{{ name }}</title>
  <author><name>{{ name }}</name></author>
  <updated>{{ updated.isoformat(timespec="seconds") }}</updated>
  <link href="{{ url }}"/>
  <link rel="self" href="{{ url }}/feed.xml"/>
  {% for archived, version in issues %}
  <entry>
    <id>{{ url }}/{{ archived.campaign_id }}</id>
    <title>{{ version.subject or name }}</title>
    <link href="{{ url }}/{{ archived.campaign_id }}"/>
    <published>{{ archived.sent_at.isoformat(timespec="seconds") }}</published>
    <updated>{{ archived.revised_at.isoformat(timespec="seconds") }}</updated>
    <content type="html">{{ version.html }}</content>
  </entry>
  {% endfor %}
</feed>
