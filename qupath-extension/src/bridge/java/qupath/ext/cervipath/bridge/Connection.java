package qupath.ext.cervipath.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonParseException;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.net.URLEncoder;

/** HTTP to one running bridge. It is a class, not a record, so that no log can print the token. */
final class Connection {

    static final String JSON = "application/json";
    static final String ZIP = "application/zip";
    static final String BYTES = "application/octet-stream";
    private static final int PATIENCE_MS = 600_000;

    private final int port;
    private final String token;

    /** The bridge has dropped a model to make room for others. */
    static final class ModelGone extends IOException {
        private static final long serialVersionUID = 1L;
    }

    private record Refusal(String detail) {}

    Connection(int port, String token) {
        this.port = port;
        this.token = token;
    }

    static String encode(String text) {
        return URLEncoder.encode(text, UTF_8);
    }

    byte[] send(String method, String path) throws IOException {
        return send(method, path, null, null);
    }

    /** An IOException means that the bridge is lost. A refusal is a {@link CervipathException}. */
    byte[] send(String method, String path, String type, byte[] body) throws IOException {
        var url = URI.create("http://127.0.0.1:" + port + path).toURL();
        var http = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
        http.setRequestMethod(method);
        http.setReadTimeout(PATIENCE_MS);
        http.setRequestProperty("Authorization", "Bearer " + token);
        if (body != null) {
            http.setRequestProperty("Content-Type", type);
            http.setDoOutput(true);
            http.setFixedLengthStreamingMode(body.length);
            try (var out = http.getOutputStream()) {
                out.write(body);
            }
        }
        int status = http.getResponseCode();
        byte[] answer;
        try (var in = status < HttpURLConnection.HTTP_BAD_REQUEST ? http.getInputStream() : http.getErrorStream()) {
            answer = in == null ? new byte[0] : in.readAllBytes();
        }
        if (status == HttpURLConnection.HTTP_GONE
                || status == HttpURLConnection.HTTP_NOT_FOUND && method.equals("POST") && path.startsWith("/jobs/")) {
            throw new ModelGone();
        }
        if (status >= HttpURLConnection.HTTP_BAD_REQUEST) {
            throw refusal(status, answer);
        }
        return answer;
    }

    private static CervipathException refusal(int status, byte[] answer) {
        try {
            return new CervipathException(
                    "verbatim", Json.read(answer, Refusal.class).detail());
        } catch (JsonParseException notASentence) {
            return new CervipathException("error.engine.status", status, Places.log());
        }
    }
}
